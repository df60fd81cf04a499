/* Turns the detox process into the sandboxed program. */
#pragma once

#include "guards/floor/floor.h"
#include "policy/tools/compile/load.h"
#include "sandboxd/abi/settings.h"
#include "sandboxd/executable/executable.h"

enum {
	EXIT_CANNOT_EXECUTE = 126,
	EXIT_NOT_FOUND = 127,
};

/* For one version of `detox mvx`. */
struct mvx_launch {
	struct mvx_settings settings;
	int rings, bequests;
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
	struct mvx_launch mvx;
	char **argv;
};

/* Returns only on failure, with a message printed, and gives the exit status. */
int launch_program(struct launch *launch);

/* The three steps of that, for a caller that starts several programs with the same surroundings. */
struct prepared {
	struct settings settings;
	struct executable executable;
	size_t policy_size;
};

/* Opens the program and compiles the policy. 0, or the exit status after a message. */
int launch_prepare(struct launch *launch, struct prepared *prepared);
/* Sets the environment, makes the private folders and starts the resolver. */
void launch_surround(const struct launch *launch, const struct prepared *prepared);
/* Builds the floor and the runtime's image, drops privileges, and executes the runtime. */
_Noreturn void launch_enter(const struct launch *launch, struct prepared *prepared);

/* Prints "detox: MESSAGE: the text of errno", and exits with EXIT_SANDBOX_FAILED. */
PRINTF_LIKE(1, 2) _Noreturn void launch_fail(const char *format, ...);
