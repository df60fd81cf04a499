/*
 * What a new runtime is told by the launcher, or by the runtime before an exec.
 *
 * It travels as extra strings at the end of the environment, which needs no descriptor and no file. The new runtime
 * erases them before the program can look. Each string is one record: its kind, then its bytes, two letters each.
 */
#pragma once

#include "base/arena.h"
#include "sandboxd/abi/settings.h"

enum handover_kind {
	HANDOVER_NAME = 'N',        /* the path that the program was executed by, terminated */
	HANDOVER_ROOT = 'P',        /* roots_state() */
	HANDOVER_KNOWN_SITES = 'R', /* known_sites_state() */
	HANDOVER_FILTER = 'F',      /* one of the program's own seccomp filters, oldest first */
	HANDOVER_ADDON = 'a',       /* plus its enum addon_id: what its `exec` gave */
	HANDOVER_STRUCT = 'H',      /* always the last */
};

/* The hard RLIMIT_NOFILE, and what the program is shown in its place. */
struct hard_limit {
	uint64_t real, shown;
};

struct handover {
	uint32_t string_count; /* this one included */
	bool is_first;         /* from the launcher */
	bool by_descriptor;    /* the program has no name but a descriptor's */
	int descriptors[DESCRIPTOR_COUNT];
	int loader;                /* the dynamic loader's file, or -1 */
	uint64_t blocked;          /* the program's signal mask */
	uint64_t ignored, pending; /* of the runtime's own signals */
	struct hard_limit hard_limit;
};

/* The string for a record, or NULL if the arena is full. */
char *handover_encode(struct arena *arena, enum handover_kind kind, const void *bytes, size_t size);

/* Turns a record's string into its bytes, in place, and returns how many they are. Read its kind, string[0], first. */
size_t handover_decode(char *string);
