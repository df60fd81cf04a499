/* detox trace: parses the options, and starts the reader of sandboxd/trace_reader/. */
#include "sandboxd/cli/command.h"
#include "sandboxd/launch/launch.h"
#include "sandboxd/launch/watcher.h"
#include "sandboxd/trace_reader/run_traced.h"
#include "sandboxd/trace_reader/selection.h"

#include <fcntl.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define USUAL_STRING_LIMIT 32
#define LARGEST_STRING_LIMIT 16384

struct choices {
	bool follows, counts, wants_stacks, wants_json, selects;
	const char *file;
	unsigned long string_limit;
	bool calls[CALL_COUNT];
};

static int select_calls(struct choices *choices)
{
	char *complaint = selection_add(choices->calls, optarg);
	int status = complaint ? command_misused("trace", "%s", complaint) : 0;

	free(complaint);
	choices->selects = true;
	return status;
}

static int limit_strings(struct choices *choices)
{
	char *end;

	choices->string_limit = strtoul(optarg, &end, 10);
	if (end == optarg || *end || choices->string_limit > LARGEST_STRING_LIMIT)
		return command_misused("trace", "-s takes a number up to %d, not '%s'", LARGEST_STRING_LIMIT, optarg);
	return 0;
}

static int take_option(struct choices *choices, int option, const char *word)
{
	switch (option) {
	case 'f':
		choices->follows = true;
		return 0;
	case 'c':
		choices->counts = true;
		return 0;
	case 'k':
		choices->wants_stacks = true;
		return 0;
	case 'j':
		choices->wants_json = true;
		return 0;
	case 'o':
		choices->file = optarg;
		return 0;
	case 'e':
		return select_calls(choices);
	case 's':
		return limit_strings(choices);
	case ':':
		return command_misused("trace", "%s needs a value", word);
	default:
		return command_misused("trace", "unknown option '%s'", word);
	}
}

static void give_orders(struct reader *reader, const struct choices *choices)
{
	struct board *board = reader->board;

	board->follows = choices->follows;
	board->wants_stacks = choices->wants_stacks;
	board->wants_times = choices->counts;
	board->wants_records = choices->wants_json && !choices->counts;
	board->keeps_step = !choices->file && !choices->counts;
	board->string_limit = choices->string_limit;
	for (unsigned call = 0; call < CALL_COUNT; call++)
		board->is_traced[call] = !choices->selects || choices->calls[call];
	if (choices->counts) {
		reader->format = choices->wants_json ? &format_summary_json : &format_summary;
	} else if (choices->wants_json) {
		reader->format = &format_json;
	} else {
		reader->format = &format_lines;
		board_choose_spans(board);
		lines_show_owner(!choices->follows ? OWNER_UNSAID : choices->file ? OWNER_COLUMN : OWNER_BRACKET);
	}
}

static int run_trace(int argc, char **argv)
{
	static const struct option options[] = {{"json", no_argument, NULL, 'j'}, {0}};
	struct choices choices = {.string_limit = USUAL_STRING_LIMIT};
	struct reader reader = {0};
	int output = STDERR_FILENO;

	for (int option, at = 1; (option = getopt_long(argc, argv, "+:fcke:o:s:", options, NULL)) != -1; at = optind)
		if (take_option(&choices, option, argv[at]))
			return EXIT_MISUSE;
	if (optind >= argc)
		return command_misused("trace", "no program to run");
	if (choices.counts && choices.wants_stacks)
		return command_misused("trace", "-c shows no single call, so -k has no stack to show");
	/* Mode 0600, because a trace holds what the program read and wrote. */
	if (choices.file)
		output = above_standard(open(choices.file, O_WRONLY | O_CREAT | O_TRUNC | O_NOCTTY | O_CLOEXEC, 0600),
		                        F_DUPFD_CLOEXEC);
	if (output < 0)
		launch_fail("cannot open %s", choices.file);
	reader_create(&reader);
	give_orders(&reader, &choices);
	return run_traced(&reader, output, argv + optind);
}

COMMAND("trace", "[-f] [-c] [-k] [-e CALLS] [-s SIZE] [-o FILE] [--json] [--] PROGRAM [ARG...]",
        "Shows each system call that PROGRAM makes, as strace does.\n"
        "\n"
        "  -f        also its threads and children\n"
        "  -c        only count calls, errors and time\n"
        "  -k        the stack of each call\n"
        "  -e CALLS  only these: names, @groups and %classes, with commas; a leading ! for all others\n"
        "  -s SIZE   how many bytes of a buffer to show (32)\n"
        "  -o FILE   write there rather than to stderr\n"
        "  --json    a record for each call, for `detox replay`",
        run_trace);
