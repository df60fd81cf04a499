#include "sandboxd/launch/full_floor.h"

#include "base/descriptor_limit.h"
#include "base/raw.h"
#include "guards/floor/delegation.h"
#include "guards/floor/landlock.h"
#include "sandboxd/launch/cache_file.h"
#include "sandboxd/launch/host_names.h"
#include "sandboxd/launch/launch.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static struct supervision supervision = {.log_directory = -1, .site_cache = -1};

/* Where the runtime parks its other descriptors; see runtime/descriptors/kept.c. */
static int park(int fd)
{
	struct rlimit limit;
	bool is_lifted = descriptor_limit_lift(&limit);
	int parked = -1;

	for (long from = (long)parking_end(limit, is_lifted) - 1; parked < 0 && from > STDERR_FILENO; from--)
		parked = fcntl(fd, F_DUPFD, from);
	if (is_lifted)
		descriptor_limit_restore(&limit);
	close(fd);
	return parked;
}

/* A log that is a link or no regular file is not rotated. */
static void find_log_directory(const char *log)
{
	const char *slash = strrchr(log, '/');
	char directory[PATH_MAX];
	struct stat status;

	if (lstat(log, &status) == 0 ? !S_ISREG(status.st_mode) : errno != ENOENT)
		return;
	snprintf(directory, sizeof directory, "%.*s.", slash ? (int)(slash + 1 - log) : 0, log);
	supervision.log_directory = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
	supervision.log_name = slash ? slash + 1 : log;
}

void full_floor_open_cache(struct settings *settings)
{
	supervision.site_cache = cache_file_open();
	settings->has_site_cache = supervision.site_cache >= 0;
}

void full_floor_open(const struct launch *launch, struct settings *settings, int descriptors[DESCRIPTOR_COUNT])
{
	int channel;

	errno = -supervision_open(&supervision, &channel, &descriptors[DESCRIPTOR_TOKEN]);
	if (errno == ESRCH) {
		fputs("detox: the full floor needs a /proc that was mounted in this PID namespace\n", stderr);
		exit(EXIT_SANDBOX_FAILED);
	}
	if (errno || (channel = park(channel)) < 0)
		launch_fail("cannot open the supervisor's channel");
	settings->is_supervised = true;
	settings->channel = descriptors[DESCRIPTOR_CHANNEL] = channel;
	supervision.settings = settings;
	supervision.bequests = settings->mvx.followers ? launch->mvx.bequests : -1;
	if (settings->log == LOG_TO_FILE)
		find_log_directory(launch->log);
}

static bool is_delegated(const struct floor *floor, enum call_id call)
{
	return floor_delegation(floor, call) == DELEGATE_SOME || floor_delegation(floor, call) == DELEGATE_ALL;
}

void full_floor_prepare(struct floor *floor, struct settings *settings, const struct executable *executable)
{
	for (unsigned call = 1; call < CALL_COUNT; call++) {
		const struct plan *plan = policy_plan(settings->policy, call);

		supervision.may_make[call] =
		        is_delegated(floor, call) && (!plan->settled || action_permits(plan->verdict.action));
		settings->call_marks[call] |= (is_delegated(floor, call) ? CALL_IS_DELEGATED : 0) |
		                              (floor_trusts_kernel(floor, call) ? CALL_TRUSTS_KERNEL : 0) |
		                              (floor_guards_channel(floor, call) ? CALL_GUARDS_CHANNEL : 0);
	}
	/* The runtime asks for each of its messages as a sendmsg. */
	supervision.may_make[CALL_sendmmsg] = false;
	settings->pins_channel = floor_must_pin_channel(floor);
	if (executable->loader >= 0)
		fstat(executable->loader, &supervision.loader);
	FOR_EACH_LAYER (layer, settings->policy) {
		supervision.grants[layer.index] = full_ruleset_create(floor, layer.policy);
		errno = -supervision.grants[layer.index].error;
		if (errno)
			launch_fail("cannot set up Landlock");
	}
}

int full_floor_log_directory(void)
{
	return supervision.log_directory;
}

void full_floor_enter(int log)
{
	supervision.log = log;
	supervision.hosts = host_names.table;
	supervision.resolver_session = host_names.session;
	errno = -supervisor_start(&supervision);
	if (errno)
		launch_fail("cannot start the supervisor");
	FOR_EACH_LAYER (layer, supervision.settings->policy) {
		const struct full_ruleset *grants = &supervision.grants[layer.index];

		errno = grants->ruleset < 0 ? 0 : -landlock_enforce(grants->ruleset, LANDLOCK_LOG_NOTHING);
		if (errno)
			launch_fail("cannot enforce Landlock");
		raw_close(&grants->ruleset);
	}
}
