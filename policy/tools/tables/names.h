/* The names that a policy may use for calls, constants and groups. This is hosted code. Look-ups ignore letter case. */
#pragma once

#include "policy/core/tables/calls.h"

/* A name that a rule may start with: a call of any CPU, an operation, or a name from IA-32. */
struct call_name {
	struct spelling spelling; /* the arguments in the order that a rule writes them */
	enum call_id call;        /* for raw.NAME; CALL_UNKNOWN if no CPU of ours has a call of this name */
	uint16_t first_covered;
};

extern const uint16_t name_lists[];

/* The operations that the name stands for, ending with OP_UNKNOWN. */
static inline const uint16_t *name_covers(const struct call_name *name)
{
	return name_lists + name->first_covered;
}

/* The name is an array and no pointer, so the table needs no relocation when detox starts. */
struct constant {
	char name[55];
	uint8_t family; /* enum constant_family */
	int64_t value;
};

/* One of systemd's sets, with those that it includes spelled out. */
struct call_group {
	const char *name;      /* without the @ */
	const uint16_t *calls; /* ending with CALL_UNKNOWN */
};

extern const struct call_name call_names[];
extern const size_t call_name_count;
extern const struct constant constants[];
extern const size_t constant_count;
extern const struct call_group call_groups[];
extern const size_t call_group_count;

/* NULL if there is none. */
const struct call_name *call_name_find(const char *name);
const struct constant *constant_find(const char *name);
const struct call_group *call_group_find(const char *name);
