/* The rows of calls.txt, as the generator writes them. That file explains each clause. */
#pragma once

#include "policy/core/tables/calls.h"

/* A field that the spelling implies, such as creat's flags. */
struct fixed_field {
	uint8_t field;
	int32_t value;
};

enum null_path {
	NULL_PATH_FAULTS,
	NULL_PATH_EMPTY, /* is taken as an empty path */
	NULL_PATH_SELF,  /* stands for the descriptor's own file */
	NULL_PATH_NONE,  /* names no file */
};

#define EMPTY_ALWAYS UINT32_MAX

/* A `reaches` clause. */
struct path_rule {
	uint8_t argument, directory, flags; /* indexes of the call's arguments, or NO_FIELD */
	uint8_t field;
	uint8_t access; /* enum access */
	bool follow, is_entry;
	uint8_t null;    /* enum null_path */
	uint32_t flip;   /* the flag that reverses `follow` */
	uint32_t empty;  /* the flag that permits an empty path, or EMPTY_ALWAYS */
	uint32_t unless; /* the flag with which the call reaches no file */
};

struct call_row {
	int16_t number;
	uint16_t operations; /* where its list starts in operation_lists */
	bool implies;        /* the list's second operation is needed as well as the first, not instead of it */
	bool has_address;    /* its arguments can name a socket address */
	bool always_read;    /* even if no rule needs that: a path to a file could be /proc/self/exe */
	uint8_t descriptors, strings, altered; /* a bit for each such argument */
	uint8_t derived, copied, hidden;       /* a bit for each such field; a copied one is 0 without NEED_STRUCTS */
	uint8_t struct_size;                   /* of the structure with the copied fields, as far as we know it */
	uint8_t second_form;                   /* counted from 1 in second_forms */
	uint8_t first_fixed, fixed_count;
	uint8_t first_path, path_count;
};

extern const struct spelling spelling_table[CALL_COUNT];
extern const struct operation operation_table[OP_COUNT];
extern const struct call_row call_rows[CALL_COUNT];
extern const uint16_t calls_by_number[CALL_NUMBER_LIMIT];
extern const uint16_t operation_lists[];
extern const struct fixed_field fixed_fields[];
extern const struct path_rule path_rules[];
