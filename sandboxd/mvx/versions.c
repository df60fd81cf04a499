/* Starts and ends the versions. Each has its own floor, and they share the private folders and the resolver. */
#include "sandboxd/launch/host_names.h"
#include "sandboxd/launch/lifeline.h"
#include "sandboxd/launch/watcher.h"
#include "sandboxd/mvx/coordinator.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

struct start {
	struct launch launch;
	struct prepared prepared;
};

/* A follower must not keep a pipe or a socket open that the leader closes, nor get the terminal's signals. */
static void detach_follower(const struct mvx_launch *mvx)
{
	const int kept[] = {mvx->rings, mvx->bequests, lifeline_held_end(), host_names.descriptor};
	int null = open("/dev/null", O_RDWR | O_CLOEXEC);

	if (setsid() < 0 || dup2(null, STDIN_FILENO) < 0 || dup2(null, STDOUT_FILENO) < 0 ||
	    close_range(STDERR_FILENO + 1, ~0U, CLOSE_RANGE_CLOEXEC) < 0)
		launch_fail("cannot start a follower");
	for (size_t i = 0; i < COUNT(kept); i++)
		fcntl(kept[i], F_SETFD, 0);
}

static void start_version(struct coordinator *coordinator, struct start *start, unsigned version, const sigset_t *mask,
                          sighandler_t on_child)
{
	pid_t pid = coordinator->versions[version].pid = fork();

	if (pid < 0)
		launch_fail("cannot start a process");
	coordinator->versions[version].session = pid;
	if (pid && !version)
		coordinator->board->first_pid = pid;
	if (pid)
		return;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	signal(SIGCHLD, on_child);
	sigprocmask(SIG_SETMASK, mask, NULL);
	if (version)
		detach_follower(&start->launch.mvx);
	launch_enter(&start->launch, &start->prepared);
}

static int open_bequests(struct coordinator *coordinator)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) < 0 ||
	    (coordinator->bequests = above_standard(ends[0], F_DUPFD_CLOEXEC)) < 0 ||
	    fcntl(coordinator->bequests, F_SETFD, FD_CLOEXEC) < 0 || (ends[1] = above_standard(ends[1], F_DUPFD)) < 0)
		launch_fail("cannot make a socket for the versions");
	return ends[1];
}

int versions_start(struct coordinator *coordinator, const struct launch *launch, char **const *commands)
{
	/* They last until the exec. */
	static struct start starts[VERSION_LIMIT];
	struct mvx_launch mvx = {{.followers = coordinator->board->following, .is_lockstep = coordinator->is_lockstep},
	                         coordinator->file,
	                         open_bequests(coordinator)};
	sigset_t all, mask;

	for (unsigned version = 0; version < coordinator->count; version++) {
		struct launch *own = &starts[version].launch;

		*own = *launch;
		own->argv = commands[version];
		own->mvx = mvx;
		own->mvx.settings.version = version;
		own->walks_stacks = true;
		own->policy.hides_warnings = version;
		own->policy.private_name = starts->launch.policy.private_name;

		int status = launch_prepare(own, &starts[version].prepared);

		if (status)
			return status;
	}
	launch_surround(&starts->launch, &starts->prepared);
	host_names_await(starts->prepared.settings.policy);
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &mask);

	sighandler_t on_child = signal(SIGCHLD, SIG_DFL);

	for (unsigned version = 0; version < coordinator->count; version++)
		start_version(coordinator, &starts[version], version, &mask, on_child);
	watcher_close_all_but(coordinator->file, coordinator->bequests);
	return 0;
}

/* A child keeps its PID until it is reaped, so whatever a ring says, no stranger is hit. */
static bool is_child(pid_t pid)
{
	siginfo_t info;

	return pid > 0 && waitid(P_PID, pid, &info, WEXITED | WNOHANG | WNOWAIT) == 0;
}

void version_signal(const struct coordinator *coordinator, unsigned version, int signal, bool only_first)
{
	pid_t first = coordinator->versions[version].pid;

	if (first)
		kill(first, signal);
	for (const struct watched_ring *ring = coordinator->rings; ring && !(first && only_first); ring = ring->next) {
		const struct mvx_seat *seat = &ring->shared->seats[version];
		pid_t pid = SHARED_LOAD(seat->pid);

		if (pid != first && (pid == SHARED_LOAD(seat->tid) || !only_first) && is_child(pid))
			kill(pid, signal);
	}
}

void version_drop(struct coordinator *coordinator, unsigned version, const char *reason)
{
	struct version *dropped = &coordinator->versions[version];

	if (reason && !coordinator->has_differed)
		fprintf(stderr, "detox: follower %u %s, %s\n", version, reason,
		        coordinator->is_lockstep ? "so all versions end" : "and is dropped");
	dropped->is_dropped = true;
	coordinator->has_differed = coordinator->is_lockstep;
	__atomic_and_fetch(&coordinator->board->following, ~(1U << version), __ATOMIC_SEQ_CST);
	/* A follower's processes all stay in its group. */
	if (dropped->pid)
		kill(-dropped->pid, SIGKILL);
}
