/* The subcommands. Each is one file, which registers itself with COMMAND(). */
#pragma once

#include "base/common.h"

/* What a subcommand exits with. */
enum {
	EXIT_FINDINGS = 1,
	EXIT_MISUSE = 2,
};

struct command {
	const char *name;
	const char *usage;                 /* what follows the name */
	const char *summary;               /* what --help prints */
	int (*run)(int argc, char **argv); /* argv[0] is the name */
};

/* Adds a subcommand to the table that the linker gathers. */
#define COMMAND(...)                                                                                                   \
	static const struct command command __attribute__((used, section("commands"), aligned(8))) = {__VA_ARGS__}

/* Prints "detox NAME: message" and the subcommand's usage. Returns EXIT_MISUSE. */
PRINTF_LIKE(2, 3) int command_misused(const char *name, const char *format, ...);

void print_help(void);

/* `detox [OPTIONS] PROGRAM`. Returns only on failure. */
int run_program(int argc, char **argv);
