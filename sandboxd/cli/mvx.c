/* detox mvx: parses the options and the versions, and starts the coordinator of sandboxd/mvx/. */
#include "sandboxd/cli/command.h"
#include "sandboxd/cli/run.h"
#include "sandboxd/mvx/coordinator.h"

#include <stdio.h>
#include <string.h>

static int run_mvx(int argc, char **argv)
{
	bool is_lockstep = false;
	const struct launch *launch = run_options_for_mvx(argc, argv, &is_lockstep);
	char **commands[VERSION_LIMIT] = {launch->argv};
	unsigned count = 1;

	for (char **word = launch->argv; *word; word++) {
		if (strcmp(*word, ":::") != 0)
			continue;
		if (word == commands[count - 1] || !word[1])
			run_misused("::: must stand between two commands");
		if (count == VERSION_LIMIT)
			run_misused("mvx runs at most %d followers", VERSION_LIMIT - 1);
		*word = NULL;
		commands[count++] = word + 1;
	}
	if (count < 2)
		run_misused("mvx needs a follower: detox mvx -- LEADER [ARG...] ::: FOLLOWER [ARG...]");
	return mvx_run(launch, commands, count, is_lockstep);
}

COMMAND("mvx", "[--lockstep] [OPTIONS] -- LEADER [ARG...] ::: FOLLOWER [ARG...] [::: FOLLOWER...]",
        "Runs several builds of one PROGRAM as one. The leader makes the calls, and the followers get its results.\n"
        "A follower whose call differs is reported and dropped. If the leader crashes, a follower takes over.\n"
        "\n"
        "  --lockstep  each call waits for every version, and a difference ends them all before it is made\n"
        "\n"
        "OPTIONS are those of a run; see detox --help. Without a policy, every call is allowed.",
        run_mvx);
