/* Builds the seccomp filter and the Landlock ruleset, checks them for --floor strict, and drops privileges. */
#include "sandboxd/launch/confine.h"

#include "base/raw.h"
#include "guards/floor/landlock.h"
#include "guards/floor/privileges.h"
#include "guards/floor/trap_filter.h"
#include "policy/core/eval/image.h"
#include "sandboxd/launch/full_floor.h"
#include "sandboxd/launch/host_names.h"
#include "sandboxd/launch/runtime_calls.h"
#include "sandboxd/launch/strict_floor.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/seccomp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

static _Noreturn void out_of_memory(void)
{
	errno = ENOMEM;
	launch_fail("cannot build the floor");
}

static void tell_of_widening(const struct floor *floor)
{
	bool any = false;

	for (unsigned call = 1; call < CALL_COUNT; call++)
		if (floor_is_widened(floor, call)) {
			fputs(any ? ", "
			          : "detox: the policy is too large for one seccomp filter; the monitor alone judges "
			            "the arguments of ",
			      stderr);
			fputs(call_spelling(call)->name, stderr);
			any = true;
		}
	if (any)
		fputc('\n', stderr);
}

/* The supervisor reads there who its caller is. The sandbox's own ruleset lies within this one, and takes that back. */
static void grant_proc(struct landlock *landlock)
{
	CLEANUP(raw_close) int proc = open("/proc", O_PATH | O_CLOEXEC);

	landlock_grant_reading(landlock, proc);
	landlock_grant_listing(landlock, proc);
}

static struct floor *floor_of_layer(const struct settings *settings, const struct policy_image *layer,
                                    enum floor_mode mode)
{
	struct settings alone = *settings;

	alone.policy = layer;

	struct floor *floor = floor_for_runtime(&alone, mode);

	if (!floor)
		out_of_memory();
	return floor;
}

/* `whole` is the floor of all the layers. */
static int make_ruleset(const struct launch *launch, struct floor *whole, const struct settings *settings,
                        const struct policy_image *layer, const struct executable *executable)
{
	CLEANUP(floor_free)
	struct floor *own = layer == settings->policy ? NULL : floor_of_layer(settings, layer, launch->floor);
	struct floor *floor = own ?: whole;
	CLEANUP(landlock_free) struct landlock *landlock = landlock_create(floor);

	if (!landlock)
		out_of_memory();
	/* The runtime reads both files again for their symbols, and when the program executes itself. */
	landlock_grant_reading(landlock, executable->program);
	landlock_grant_reading(landlock, executable->loader);
	landlock_grant_socket(landlock, settings->syslog_socket);
	landlock_grant_socket(landlock, settings->journal_socket);
	for (uint32_t i = 0; host_names.table && i < host_names.table->server_count; i++)
		landlock_grant_port(landlock, host_names.table->servers[i].stand_in);
	if (settings->is_supervised)
		grant_proc(landlock);
	landlock_grant_creating(landlock, full_floor_log_directory());
	errno = -landlock_error(landlock);
	if (errno)
		launch_fail("cannot set up Landlock");
	if (launch->floor == FLOOR_STRICT)
		demand_whole_floor(floor, landlock, layer);
	return landlock_take_ruleset(landlock);
}

/* The floor is of no other use afterwards. */
static void write_narrowings(struct floor *floor, struct settings *settings, enum floor_mode mode)
{
	for (unsigned triggers = 1; triggers < 1U << settings->policy->trigger_count; triggers++) {
		struct sock_filter *steps = settings->filter.filter + settings->instruction_count;
		size_t length = floor_narrow_for_runtime(floor, settings, mode, triggers)
		                        ? floor_write_narrowing(floor, steps, BPF_MAXINSNS)
		                        : 0;

		if (!length)
			out_of_memory();
		settings->narrowings[triggers].start = settings->instruction_count;
		settings->narrowings[triggers].length = length > 1 ? length : 0;
		settings->instruction_count += settings->narrowings[triggers].length;
	}
}

struct rulesets confine_prepare(const struct launch *launch, struct settings *settings, const struct gate *gate,
                                const struct executable *executable)
{
	/* It must last until the exec. */
	struct sock_filter *filter =
	        reallocarray(NULL, BPF_MAXINSNS << settings->policy->trigger_count, sizeof *filter);
	struct rulesets rulesets = {0};

	if (!filter)
		out_of_memory();
	settings->filter.filter = filter;
	if (launch->floor == FLOOR_OFF || launch->audit) {
		trap_filter_write(filter, gate);
		filter[TRAP_FILTER_LENGTH] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
		settings->instruction_count = settings->filter.len = TRAP_FILTER_LENGTH + 1;
		return rulesets;
	}

	CLEANUP(floor_free) struct floor *floor = floor_for_runtime(settings, launch->floor);

	settings->instruction_count = settings->filter.len =
	        floor ? floor_write_filter(floor, gate, filter, filter_room(settings->policy)) : 0;
	if (!settings->filter.len)
		out_of_memory();
	tell_of_widening(floor);
	if (settings->is_supervised)
		full_floor_prepare(floor, settings, executable);
	FOR_EACH_LAYER (layer, settings->policy) {
		int ruleset = make_ruleset(launch, floor, settings, layer.policy, executable);

		if (ruleset >= 0)
			rulesets.descriptors[rulesets.count++] = ruleset;
	}
	settings->has_landlock = rulesets.count;
	write_narrowings(floor, settings, launch->floor);
	return rulesets;
}

static void drop_privileges(const struct launch *launch, const struct settings *settings,
                            const struct executable *executable)
{
	uint64_t kept = launch->audit && !launch->user ? UINT64_MAX : settings->policy->settings.capabilities;
	const char *failed = privileges_drop(launch->user, kept);

	if (failed && !errno) {
		fprintf(stderr, "detox: --user %s: %s\n", launch->user, failed);
		exit(EXIT_SANDBOX_FAILED);
	}
	if (failed)
		launch_fail("%s", failed);
	/* The program was opened before the change of user, so the new user's right to execute it is checked here. */
	if (launch->user && faccessat(AT_FDCWD, executable->name, X_OK, AT_EACCESS) < 0 && errno == EACCES) {
		fprintf(stderr, "detox: %s: %s may not execute it\n", launch->argv[0], launch->user);
		exit(EXIT_CANNOT_EXECUTE);
	}
}

static void enforce(const struct launch *launch, int ruleset)
{
	errno = -landlock_enforce(ruleset, LANDLOCK_LOG_REFUSALS);
	/*
	 * Landlock can be available and still fail here: an outer seccomp filter may refuse only this call (EPERM,
	 * ENOSYS), and at most sixteen domains nest (E2BIG). Only FLOOR_ON goes on without it.
	 */
	if (errno && (launch->floor != FLOOR_ON || (errno != EPERM && errno != ENOSYS && errno != E2BIG)))
		launch_fail("cannot enforce Landlock");
	if (errno)
		fprintf(stderr, "detox: running without Landlock: %s\n", strerror(errno));
	close(ruleset);
}

void confine_enter(const struct launch *launch, const struct settings *settings, const struct rulesets *rulesets,
                   const struct executable *executable)
{
	drop_privileges(launch, settings, executable);
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
		launch_fail("cannot set no_new_privs");
	for (unsigned i = 0; i < rulesets->count; i++)
		enforce(launch, rulesets->descriptors[i]);
}
