/* Chooses between a subcommand and a run, and prints the help. */
#include "policy/tools/syntax/control_characters.h"
#include "sandboxd/cli/command.h"
#include "sandboxd/launch/large_stack.h"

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

void print_help(void)
{
	fputs("usage: detox [OPTIONS] [--] PROGRAM [ARG...]\n"
	      "\n"
	      "Runs PROGRAM with each of its system calls judged by a policy.\n"
	      "\n"
	      "  --ro PATH, --rw PATH  read and run, or also change, a file or a whole directory\n"
	      "  --deny PATH           no access, whatever the other options say\n"
	      "  --net DEST            connect to HOST, *.DOMAIN, an address or a CIDR, each with an optional :PORT;\n"
	      "                        to a unix socket's path; or to any\n"
	      "  --listen [ADDRESS:]PORT\n"
	      "                        bind and accept; on loopback unless an address is given\n"
	      "  --env NAME[=VALUE]    keep or set a variable\n"
	      "  --profile NAME|list   add a shipped profile; the one for PROGRAM is added unasked\n"
	      "  --print-policy        print the policy that the options stand for, and exit\n"
	      "  --quiet               print no hint for a refusal\n"
	      "\n"
	      "Those start from the standard sandbox: the system's files, a fresh HOME and TMPDIR, few variables and "
	      "no\n"
	      "network. --deny alone refuses only its paths. With --policy they only add rules to the file.\n"
	      "\n"
	      "  -p, --policy FILE     the policy, in .pol or YAML; of several, each judges every call\n"
	      "  -r, --rule TEXT       a statement, tried before the file's; by themselves, the rules form a "
	      "blacklist\n"
	      "  -D NAME=VALUE         a value for ${NAME}\n"
	      "  -I DIR                where include <NAME> looks, after the shipped includes\n"
	      "  --log FILE|-|journal  log every verdict but a plain allow: as JSON lines, as text on stderr, or to "
	      "the journal\n"
	      "  --skip-enoent         leave the ENOENT answers out of the log\n"
	      "  --audit               let through and record what the policy would block\n"
	      "  --floor full|on|strict|off\n"
	      "                        what holds against hostile native code; by default the policy's floor, or on\n"
	      "  --user NAME           run as this user, with only the capabilities that the policy names\n"
	      "  --rewrite auto|trap|zpoline\n"
	      "                        rewrite system call sites, only trap them, or rewrite them to call page zero\n"
	      "  --seed N              seed the rules with `chance`, so that each run makes the same choices\n"
	      "  --stats               count system call sites and system calls, and print the counts at exit\n"
	      "  --version\n"
	      "\n"
	      "Other commands (each takes --help):\n",
	      stdout);
	for (const struct command *command = __start_commands; command < __stop_commands; command++)
		printf("  detox %s %s\n", command->name, command->usage);
	fputs("\n"
	      "Examples:\n"
	      "  detox --rw . make\n"
	      "  detox --rw . --net registry.example:443 --env NPM_TOKEN npm install\n"
	      "  detox --deny ~/.ssh --deny ~/.aws ./install.sh\n"
	      "  detox --policy nmap.pol nmap -sT -n -Pn -p 22,80 127.0.0.1\n"
	      "  detox -r '@path-any(\"${HOME}/.ssh/*\"):errno(EACCES)' make\n"
	      "  detox -r 'include <no-network>' ./install.sh\n",
	      stdout);
}

static bool asks_for_help(const char *word)
{
	return word && (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0);
}

static int run_command(int argc, char **argv)
{
	const struct command *command = argc > 1 ? find_command(argv[1]) : NULL;

	escape_stderr();
	if (!command)
		return run_program(argc, argv);
	if (asks_for_help(argv[2])) {
		printf("usage: detox %s %s\n\n%s\n", command->name, command->usage, command->summary);
		return 0;
	}
	return command->run(argc - 1, argv + 1);
}

int main(int argc, char **argv)
{
	return run_on_large_stack(run_command, argc, argv);
}
