/* detox [OPTIONS] PROGRAM: the options of a run. */
#include "policy/tools/compile/floor_names.h"
#include "sandboxd/cli/command.h"
#include "sandboxd/launch/launch.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
	OPTION_LOG = 256,
	OPTION_AUDIT,
	OPTION_FLOOR,
	OPTION_USER,
	OPTION_REWRITE,
	OPTION_SEED,
	OPTION_STATS,
	OPTION_VERSION,
};

static const struct option options[] = {
        {"audit", no_argument, NULL, OPTION_AUDIT},
        {"floor", required_argument, NULL, OPTION_FLOOR},
        {"user", required_argument, NULL, OPTION_USER},
        {"policy", required_argument, NULL, 'p'},
        {"rule", required_argument, NULL, 'r'},
        {"log", required_argument, NULL, OPTION_LOG},
        {"rewrite", required_argument, NULL, OPTION_REWRITE},
        {"seed", required_argument, NULL, OPTION_SEED},
        {"stats", no_argument, NULL, OPTION_STATS},
        {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, OPTION_VERSION},
        {0},
};

PRINTF_LIKE(1, 2) static _Noreturn void misused(const char *format, ...)
{
	va_list arguments;

	fputs("detox: ", stderr);
	va_start(arguments, format);
	vfprintf(stderr, format, arguments);
	va_end(arguments);
	fputs("\nTry 'detox --help'.\n", stderr);
	exit(EXIT_SANDBOX_FAILED);
}

/* The place of `word` among the choices, which are written "a|b|c". */
static unsigned choose(const char *option, const char *word, const char *choices)
{
	unsigned index = 0;

	for (const char *choice = choices; *choice; index++) {
		size_t length = strcspn(choice, "|");

		if (strlen(word) == length && strncmp(word, choice, length) == 0)
			return index;
		choice += length + (choice[length] == '|');
	}
	misused("%s takes %s, not '%s'", option, choices, word);
}

static uint64_t read_seed(const char *word)
{
	char *end;

	errno = 0;

	uint64_t seed = strtoull(word, &end, 10);

	if (!isdigit((uint8_t)word[0]) || *end || errno)
		misused("--seed takes a whole number below 2^64, not '%s'", word);
	return seed;
}

static void take_option(struct launch *launch, int option, const char **rules, const char **definitions)
{
	switch (option) {
	case 'p':
		if (launch->policy.file)
			misused("--policy is given twice; let one file include the other");
		launch->policy.file = optarg;
		break;
	case 'r':
		rules[launch->policy.rule_count++] = optarg;
		break;
	case 'D':
		definitions[launch->policy.definition_count++] = optarg;
		break;
	case OPTION_LOG:
		launch->log = optarg;
		break;
	case OPTION_AUDIT:
		launch->audit = true;
		break;
	case OPTION_FLOOR:
		launch->has_floor = true;
		launch->floor = choose("--floor", optarg, "on|strict|off|full");
		break;
	case OPTION_USER:
		launch->user = optarg;
		break;
	case OPTION_REWRITE:
		launch->rewrite = choose("--rewrite", optarg, "auto|trap|zpoline");
		break;
	case OPTION_SEED:
		launch->has_seed = true;
		launch->seed = read_seed(optarg);
		break;
	case OPTION_STATS:
		launch->stats = true;
		break;
	case OPTION_VERSION:
		puts("detox " DETOX_VERSION);
		exit(0);
	default:
		print_help();
		exit(0);
	}
}

int run_program(int argc, char **argv)
{
	/* These last until the exec. */
	static const char **rules, **definitions;

	rules = calloc((size_t)argc + 1, sizeof *rules);
	definitions = calloc((size_t)argc + 1, sizeof *definitions);
	if (!rules || !definitions)
		launch_fail("cannot read the options");

	struct launch launch = {.policy = {.rules = rules, .definitions = definitions}};

	for (int option, at = 1; (option = getopt_long(argc, argv, "+:p:r:D:h", options, NULL)) != -1; at = optind) {
		if (option == ':')
			misused("%s needs a value", argv[at]);
		if (option == '?')
			misused("unknown option '%s'", argv[at]);
		take_option(&launch, option, rules, definitions);
	}
	if (optind >= argc)
		misused("no program to run");
	if (!launch.policy.file && !launch.policy.rule_count)
		misused("no policy for '%s': give --policy FILE or --rule TEXT", argv[optind]);
	if (launch.audit && (launch.floor == FLOOR_STRICT || launch.floor == FLOOR_FULL))
		misused("--audit has no floor, so it cannot have a %s one", floor_names()[launch.floor]);
	/* Nor does it take the policy's. */
	launch.has_floor |= launch.audit;
	launch.argv = argv + optind;
	return launch_program(&launch);
}
