/* Turns the detox process into the sandboxed program. */
#pragma once

#include "guards/floor/floor.h"
#include "policy/tools/compile/load.h"
#include "sandboxd/abi/settings.h"

enum {
	EXIT_CANNOT_EXECUTE = 126,
	EXIT_NOT_FOUND = 127,
};

struct launch {
	struct policy_input policy;
	enum rewrite_mode rewrite;
	bool has_floor; /* if not, the policy chooses it */
	enum floor_mode floor;
	const char *user; /* or NULL */
	const char *log;  /* a file, "-", "journal" or NULL; for `learns`, a socket's descriptor number */
	bool stats;
	bool audit;
	bool learns;       /* the audit's log is for `detox learn`, which needs no repeats */
	const int *trace;  /* the descriptor of a trace's buffers, or NULL */
	bool walks_stacks; /* even if no rule asks */
	bool gives_hints;  /* a refusal prints the option that would allow it */
	bool is_quiet;     /* no message says which capability a call has lacked */
	bool skips_enoent;
	bool has_seed;
	uint64_t seed;
	char **argv;
};

/* Returns only on failure, with a message printed, and gives the exit status. */
int launch_program(struct launch *launch);

/* Prints "detox: MESSAGE: the text of errno", and exits with EXIT_SANDBOX_FAILED. */
PRINTF_LIKE(1, 2) _Noreturn void launch_fail(const char *format, ...);
