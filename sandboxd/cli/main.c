/* Chooses between a subcommand and a run, and prints the help. */
#include "sandboxd/cli/command.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

extern const struct command __start_commands[] __attribute__((weak)), __stop_commands[] __attribute__((weak));

static const struct command *find_command(const char *name)
{
	for (const struct command *command = __start_commands; command < __stop_commands; command++)
		if (strcmp(command->name, name) == 0)
			return command;
	return NULL;
}

int command_misused(const char *name, const char *format, ...)
{
	va_list arguments;

	fprintf(stderr, "detox %s: ", name);
	va_start(arguments, format);
	vfprintf(stderr, format, arguments);
	va_end(arguments);
	fprintf(stderr, "\nusage: detox %s %s\n", name, find_command(name)->usage);
	return EXIT_MISUSE;
}

static bool asks_for_help(const char *word)
{
	return word && (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0);
}

int main(int argc, char **argv)
{
	const struct command *command = argc > 1 ? find_command(argv[1]) : NULL;

	if (!command)
		return 125;
	if (asks_for_help(argv[2])) {
		printf("usage: detox %s %s\n\n%s\n", command->name, command->usage, command->summary);
		return 0;
	}
	return command->run(argc - 1, argv + 1);
}
