/*
 * The handover: what a new runtime is told by the launcher, or by the previous runtime before an exec.
 *
 * It travels as extra strings at the end of the environment, which needs no file descriptor and no file. The new
 * runtime erases them before the program can look. Each handover string is a letter for its kind, and then its bytes,
 * encoded as four letters for every three.
 */
#pragma once

#include "base/arena.h"
#include "sandboxd/abi/settings.h"

enum handover_kind {
	HANDOVER_NAME = 'N',        /* the path that the program was executed by, with its NUL */
	HANDOVER_ROOT = 'P',        /* roots_state() */
	HANDOVER_KNOWN_SITES = 'R', /* known_sites_state() */
	HANDOVER_FILTER = 'F',      /* one of the program's seccomp filters, oldest first */
	HANDOVER_ADDON = 'a',       /* plus an enum addon_id: what that add-on's `exec` wrote */
	HANDOVER_STRUCT = 'H',      /* struct handover; always the last string */
};

/* The hard RLIMIT_NOFILE, and what the program is shown instead. See runtime/descriptors/nofile_limit.h. */
struct hard_limit {
	uint64_t real, shown;
};

struct handover {
	uint32_t string_count; /* of handover strings, this one included */
	bool is_first;         /* from the launcher */
	bool by_descriptor;    /* the program was executed by descriptor, with an empty path */
	bool has_moved;        /* see struct descriptors */
	int descriptors[DESCRIPTOR_COUNT];
	int loader;                /* the dynamic loader's file, or -1 */
	uint64_t blocked;          /* the program's signal mask */
	uint64_t ignored, pending; /* of the reserved signals: SIGSYS, SIGSEGV and SIGBUS */
	struct hard_limit hard_limit;
};

/* Makes a handover string. NULL if the arena is full. */
char *handover_encode(struct arena *arena, enum handover_kind kind, const void *bytes, size_t size);

/* Decodes a handover string in place, and returns the number of bytes. This overwrites its kind, string[0]. */
size_t handover_decode(char *string);
