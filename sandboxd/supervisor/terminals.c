#include "sandboxd/supervisor/terminals.h"

#include "sandboxd/supervisor/own_files.h"
#include "sandboxd/supervisor/state.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>

#define TERMINALS "/dev/pts/"
#define TERMINAL_MAJOR 136
/* A new master takes the lowest free number. */
#define DESCRIPTOR_LIMIT 1024

/* The terminal is pinned by now. Its number is not given out again while its master is open. */
static bool holds_master(const struct task *task, const char *number)
{
	char name[32], wanted[32], text[512];

	snprintf(wanted, sizeof wanted, "\ntty-index:\t%.10s\n", number);
	for (int fd = 0; fd < DESCRIPTOR_LIMIT; fd++) {
		snprintf(name, sizeof name, "fdinfo/%d", fd);
		if (proc_read(text, sizeof text, task->process, task->thread, name) && strstr(text, wanted))
			return true;
	}
	return false;
}

static bool is_permitted_as_own(const struct request *request, struct witness *witness)
{
	FOR_EACH_LAYER (layer, supervisor.policy) {
		uint32_t rule = policy_judge(layer.policy, request, witness).rule;

		if (rule &&
		    strcmp(image_string(layer.policy, image_rule(layer.policy, rule)->file), "<own-terminals>") == 0)
			return true;
	}
	return false;
}

bool opens_foreign_terminal(const struct task *task, const struct request *request, struct witness *witness)
{
	const struct path *path = request->paths;

	if (!request->path_count || path->state == PATH_NAMED || call_spelling(request->call)->operation != OP_open ||
	    strncmp(path->resolved, TERMINALS, strlen(TERMINALS)) != 0 || !is_permitted_as_own(request, witness))
		return false;

	const char *number = path->resolved + strlen(TERMINALS);

	return strcmp(number, "ptmx") != 0 && terminal_of(task) != makedev(TERMINAL_MAJOR, strtoul(number, NULL, 10)) &&
	       !holds_master(task, number);
}
