/* detox [OPTIONS] PROGRAM: the options of a run. */
#include "sandboxd/cli/run.h"
#include "policy/tools/compile/floor_names.h"
#include "policy/tools/flags/flags.h"
#include "sandboxd/cli/command.h"
#include "sandboxd/cli/print_policy.h"
#include "sandboxd/launch/launch.h"
#include "sandboxd/launch/program.h"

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
	OPTION_PRINT_POLICY,
	OPTION_QUIET,
	OPTION_SKIP_ENOENT,
	OPTION_LOCKSTEP,
};

/* What the command line says. Its lists have room for every argument. */
struct run {
	struct launch launch;
	struct flags flags;
	const char **rules, **definitions, **bases, **include_directories;
	bool prints_policy;
	bool *is_lockstep; /* for `detox mvx`, or NULL */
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
        {"print-policy", no_argument, NULL, OPTION_PRINT_POLICY},
        {"quiet", no_argument, NULL, OPTION_QUIET},
        {"skip-enoent", no_argument, NULL, OPTION_SKIP_ENOENT},
        {"lockstep", no_argument, NULL, OPTION_LOCKSTEP},
        FLAG_OPTIONS,
        /* Abbreviations that a release accepted, and that would otherwise be ambiguous. */
        {"p", required_argument, NULL, 'p'},
        {"l", required_argument, NULL, OPTION_LOG},
        {"lo", required_argument, NULL, OPTION_LOG},
        {0},
};

void run_misused(const char *format, ...)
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
	run_misused("%s takes %s, not '%s'", option, choices, word);
}

static uint64_t read_seed(const char *word)
{
	char *end;

	errno = 0;

	uint64_t seed = strtoull(word, &end, 10);

	if (!isdigit((uint8_t)word[0]) || *end || errno)
		run_misused("--seed takes a whole number below 2^64, not '%s'", word);
	return seed;
}

static int finish_output(void)
{
	if (fflush(stdout) != 0 || ferror(stdout))
		launch_fail("cannot write the output");
	return 0;
}

static void take_flag(struct flags *flags, enum flag_kind kind)
{
	if (kind == FLAG_PROFILE && strcmp(optarg, "list") == 0) {
		print_profiles(stdout);
		exit(finish_output());
	}
	flags->list[flags->count++] = (struct flag){kind, optarg};
}

static void take_option(struct run *run, int option)
{
	struct launch *launch = &run->launch;

	switch (option) {
	case 'p':
		if (launch->policy.file)
			run->bases[launch->policy.base_count++] = launch->policy.file;
		launch->policy.file = optarg;
		break;
	case 'r':
		run->rules[launch->policy.rule_count++] = optarg;
		break;
	case 'I':
		run->include_directories[launch->policy.include_directory_count++] = optarg;
		break;
	case 'D':
		run->definitions[launch->policy.definition_count++] = optarg;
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
	case OPTION_PRINT_POLICY:
		run->prints_policy = true;
		break;
	case OPTION_QUIET:
		launch->is_quiet = true;
		break;
	case OPTION_SKIP_ENOENT:
		launch->skips_enoent = true;
		break;
	case OPTION_LOCKSTEP:
		if (!run->is_lockstep)
			run_misused("--lockstep is an option of detox mvx");
		*run->is_lockstep = true;
		break;
	case OPTION_VERSION:
		puts("detox " DETOX_VERSION);
		exit(0);
	default:
		print_help();
		exit(0);
	}
}

static void read_options(struct run *run, int argc, char **argv)
{
	run->launch.policy.rules = run->rules = calloc((size_t)argc + 1, sizeof *run->rules);
	run->launch.policy.definitions = run->definitions = calloc((size_t)argc + 1, sizeof *run->definitions);
	run->launch.policy.bases = run->bases = calloc((size_t)argc + 1, sizeof *run->bases);
	run->launch.policy.include_directories = run->include_directories = calloc((size_t)argc + 1, sizeof(char *));
	run->flags.list = calloc((size_t)argc + 1, sizeof *run->flags.list);
	if (!run->rules || !run->definitions || !run->bases || !run->include_directories || !run->flags.list)
		launch_fail("cannot read the options");
	for (int option, at = 1; (option = getopt_long(argc, argv, "+:p:r:D:I:h", options, NULL)) != -1; at = optind) {
		if (option == ':')
			run_misused("%s needs a value", argv[at]);
		if (option == '?')
			run_misused("unknown option '%s'", argv[at]);
		if (option >= FLAG_RO)
			take_flag(&run->flags, option);
		else
			take_option(run, option);
	}
	run->launch.argv = argv + optind;
	run->flags.input = &run->launch.policy;
}

static void compose_policy(struct run *run)
{
	struct launch *launch = &run->launch;
	struct flags *flags = &run->flags;

	flags->name = launch->argv[0];
	if (flags->name)
		flags->program = strchr(flags->name, '/') ? flags->name : program_on_path(flags->name);
	if (!flags_write_policy(flags, "detox"))
		exit(EXIT_SANDBOX_FAILED);
	launch->gives_hints = flags_are_standard(flags) && !launch->is_quiet;
}

static struct launch *read_launch(int argc, char **argv, bool *is_lockstep)
{
	/* This lasts until the exec. */
	static struct run run;
	struct launch *launch = &run.launch;

	run.is_lockstep = is_lockstep;
	read_options(&run, argc, argv);
	if (is_lockstep && !launch->policy.file && !launch->policy.rule_count && !run.flags.count)
		run.rules[launch->policy.rule_count++] = "mode:blacklist";
	if (!launch->argv[0] && !run.prints_policy)
		run_misused("no program to run");
	if (!launch->policy.file && !launch->policy.rule_count && !run.flags.count && !run.prints_policy)
		run_misused("no policy for '%s': give --policy FILE or --rule TEXT, or an option such as --rw .",
		            launch->argv[0]);
	if (launch->audit && (launch->floor == FLOOR_STRICT || launch->floor == FLOOR_FULL))
		run_misused("--audit has no floor, so it cannot have a %s one", floor_names()[launch->floor]);
	if (run.prints_policy && launch->policy.base_count)
		run_misused("--print-policy prints one policy, and no one file can stand for several");
	if (run.flags.count || run.prints_policy)
		compose_policy(&run);
	if (run.prints_policy)
		exit(print_policy(&run.flags, launch->has_floor ? &launch->floor : NULL) ? finish_output()
		                                                                         : EXIT_SANDBOX_FAILED);
	/* An audit does not take the policy's floor either. */
	launch->has_floor |= launch->audit;
	return launch;
}

int run_program(int argc, char **argv)
{
	return launch_program(read_launch(argc, argv, NULL));
}

struct launch *run_options_for_mvx(int argc, char **argv, bool *is_lockstep)
{
	return read_launch(argc, argv, is_lockstep);
}
