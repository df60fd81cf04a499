/*
 * Every system call that this release knows, and the operations that policies name.
 *
 * An operation has named fields. Each of its spellings (a real call, or a name from IA-32) fills the fields from its
 * own arguments, so a rule written with one spelling is a condition on fields, and holds for all of them.
 */
#pragma once

#include "base/common.h"

/* Generated. enum call_id: CALL_UNKNOWN (0), CALL_read, ..., CALL_COUNT, the same on every CPU.
 * enum operation_id: OP_UNKNOWN (0), OP_open, ..., OP_COUNT.
 * enum constant_family: FAMILY_NONE (0), FAMILY_OPEN, ..., FAMILY_COUNT.
 * enum item: ITEM_NONE (0), ITEM_stat, ..., ITEM_COUNT.
 * FIELD_open_flags and so on: the index of each operation's fields. */
#include "policy/core/tables/call_ids.h"

#define CALL_ARGUMENTS 6
#define OPERATION_FIELDS 8
#define CALL_NUMBER_LIMIT 512 /* no known call has a number this high */
#define NO_FIELD 0xff

/* The exit signal among clone's flags. The low byte's other bit is CLONE_NEWTIME. */
#define CLONE_SIGNAL_BITS 0x7f

enum value_kind {
	VALUE_INTEGER,
	VALUE_FD, /* also a directory descriptor */
	VALUE_POINTER,
	VALUE_PATH,
	VALUE_STRING,
	VALUE_ADDRESS, /* of a socket */
	VALUE_ARGV,
};

/* The tables hold no pointer: each would be relocated, and its page copied, at every start. */
struct parameter {
	char name[11];
	uint8_t kind; /* enum value_kind */
	uint8_t bits; /* the width that the kernel reads: 16, 32 or 64 */
	bool is_signed;
	uint8_t family; /* enum constant_family: the names that its values go by; 0 for none */
	uint8_t field;  /* for a spelling's argument, the operation's field that it fills, or NO_FIELD */
};

/* A name that a rule can start with, and its arguments. */
struct spelling {
	char name[24];
	uint16_t operation; /* the usual one; the arguments may choose another, as AT_REMOVEDIR does */
	uint8_t count;
	uint16_t first_argument;
};

struct operation {
	char name[24];
	uint8_t count;
	uint8_t access;   /* operation_access() */
	uint16_t classic; /* enum call_id: the call to name in a rule for this operation */
	uint16_t first_field;
};

extern const struct parameter parameter_table[];

/* Each of these returns an array of `count` parameters. */
static inline const struct parameter *spelling_arguments(const struct spelling *spelling)
{
	return parameter_table + spelling->first_argument;
}

static inline const struct parameter *operation_fields(const struct operation *operation)
{
	return parameter_table + operation->first_field;
}

/* The kinds of access behind @path-read, @path-write and @path-exec. */
enum access {
	ACCESS_READ = 1,
	ACCESS_WRITE = 2,
	ACCESS_EXEC = 4,
	ACCESS_LOOKUP = 8, /* a read that only looks the name up: stat, access, readlink, O_PATH */
};

/* A real call, with its arguments in this CPU's order. */
const struct spelling *call_spelling(enum call_id call);
const struct operation *operation_info(enum operation_id operation);

/* CALL_UNKNOWN if this CPU has no such call. */
enum call_id call_from_number(uint64_t number);
/* Negative if this CPU lacks the call. */
int call_number(enum call_id call);

/* Bit N is set if argument N is a descriptor. */
unsigned call_descriptor_arguments(enum call_id call);

/* Every operation that the call can need a verdict for (sendto: also connect), ending with OP_UNKNOWN. */
const uint16_t *call_operations(enum call_id call);
/* The operation that the arguments may choose instead of the usual one (unlinkat: rmdir), or OP_UNKNOWN. */
enum operation_id call_alternative(enum call_id call);
/* The operation whose verdict the call may need as well (listen: bind), or OP_UNKNOWN. It cannot permit the call. */
enum operation_id call_implied(enum call_id call);

/* The kinds of access that an operation can make to a file, by path or by descriptor; 0 if it makes none. */
unsigned operation_access(enum operation_id operation);

/* The value as the kernel reads it: cut to the parameter's width, and sign-extended if that is signed. */
static inline uint64_t parameter_value(const struct parameter *parameter, uint64_t value)
{
	unsigned unused = 64 - parameter->bits;
	return parameter->is_signed ? (uint64_t)((int64_t)(value << unused) >> unused) : value << unused >> unused;
}
