#include "sandboxd/mvx/coordinator.h"

#include "sandboxd/launch/watcher.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define TICKS_PER_CHECK 5 /* of whether each thread lives */
#define GRACE_TICKS 5     /* for the leader to be killed as a follower was, as when systemd stops them all */

static void make_board(struct coordinator *coordinator)
{
	uint64_t size;

	coordinator->file = watcher_make_file("detox-mvx", 2UL * MVX_SLOT_SIZE, &size);
	coordinator->ring_limit = smaller(size / MVX_SLOT_SIZE - 1, INT32_MAX);
	coordinator->board =
	        mmap(NULL, sizeof(struct mvx_board), PROT_READ | PROT_WRITE, MAP_SHARED, coordinator->file, 0);
	if (coordinator->board == MAP_FAILED)
		launch_fail("cannot map what the versions share");
	coordinator->board->following = (1U << coordinator->count) - 2;
	coordinator->board->ring_count = MVX_FIRST_RING;
	coordinator->board->ring_limit = coordinator->ring_limit;
	watcher_announce(&coordinator->board->coordinator);
}

/* Returns whether any child is left. */
static bool reap(struct coordinator *coordinator)
{
	pid_t pid;

	for (int status; (pid = waitpid(-1, &status, WNOHANG | __WALL)) > 0;)
		for (struct version *version = coordinator->versions;
		     version < coordinator->versions + coordinator->count; version++)
			if (version->pid == pid) {
				version->pid = 0;
				version->status = status;
			}
	return pid == 0;
}

static void check_follower(struct coordinator *coordinator, unsigned index, bool is_last)
{
	const struct version *leader = &coordinator->versions[coordinator->leader];
	struct version *version = &coordinator->versions[index];
	char reason[64];

	if (!(SHARED_LOAD(coordinator->board->following) >> index & 1)) {
		version_drop(coordinator, index, NULL);
		return;
	}
	if (version->pid || SHARED_LOAD(coordinator->board->versions[index].has_finished) ||
	    (!leader->pid && leader->status == version->status) ||
	    (++version->ticks_since_end < GRACE_TICKS && !is_last))
		return;
	if (WIFSIGNALED(version->status))
		snprintf(reason, sizeof reason, "has been killed by SIG%s",
		         sigabbrev_np(WTERMSIG(version->status)) ?: "?");
	else
		snprintf(reason, sizeof reason, "has ended with status %d", WEXITSTATUS(version->status));
	version_drop(coordinator, index, reason);
}

/* A process that is killed leaves its children to this one, so the killing is repeated. */
static void check_versions(struct coordinator *coordinator, bool is_last)
{
	for (unsigned index = 0; index < coordinator->count; index++) {
		const struct version *version = &coordinator->versions[index];

		if (is_following(coordinator, index))
			check_follower(coordinator, index, is_last);
		if (coordinator->has_differed || (version->is_dropped && !version->has_abdicated))
			version_signal(coordinator, index, SIGKILL, false);
	}
}

/* The first leader is in our group, and so has the signals of the terminal, but for a hang-up, and those that it sends.
 */
static void pass_on(struct coordinator *coordinator, const siginfo_t *info)
{
	pid_t first = coordinator->versions[coordinator->leader].pid;
	bool has_it = info->si_code == SI_KERNEL ? first && getpgid(first) == getpgrp() &&
	                                                   (info->si_signo != SIGHUP || getsid(0) != getpid())
	                                         : rings_show_process(coordinator, info->si_pid);

	if (!has_it)
		version_signal(coordinator, coordinator->leader, info->si_signo, true);
}

static uint64_t milliseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

static void watch(struct coordinator *coordinator)
{
	static const int taken[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGWINCH, SIGCHLD};
	uint64_t next_tick = 0, ticks = 0;
	sigset_t signals;
	siginfo_t info;

	sigemptyset(&signals);
	for (size_t i = 0; i < COUNT(taken); i++)
		sigaddset(&signals, taken[i]);
	signal(SIGPIPE, SIG_IGN);
	sigprocmask(SIG_SETMASK, &signals, NULL);
	while (reap(coordinator)) {
		uint64_t now = milliseconds();
		bool is_tick = now >= next_tick;

		if (is_tick) {
			next_tick = now + TICK_MILLISECONDS;
			rings_watch(coordinator,
			            ++ticks % TICKS_PER_CHECK == 0 || SHARED_LOAD(coordinator->board->succession));
			check_versions(coordinator, false);
		}

		long wait = succession_step(coordinator, is_tick) ? 1 : (long)(next_tick - now);

		if (sigtimedwait(&signals, &info, &(struct timespec){.tv_nsec = wait * 1000000}) > 0 &&
		    info.si_signo != SIGCHLD)
			pass_on(coordinator, &info);
	}
	check_versions(coordinator, true);
}

int mvx_run(const struct launch *launch, char **const *commands, unsigned count, bool is_lockstep)
{
	/* The sanitizers look here for what has been allocated. */
	static struct coordinator coordinator;

	coordinator = (struct coordinator){.count = count, .is_lockstep = is_lockstep};
	make_board(&coordinator);
	/* Orphans become our children, so wait() tells when the last process of any version has gone. */
	if (prctl(PR_SET_CHILD_SUBREAPER, 1) < 0)
		launch_fail("cannot adopt orphans");

	int status = versions_start(&coordinator, launch, commands);

	if (status)
		return status;
	watch(&coordinator);
	status = coordinator.versions[coordinator.leader].status;
	if (coordinator.has_differed)
		return watcher_die_by(SIGSYS);
	return WIFSIGNALED(status) ? watcher_die_by(WTERMSIG(status)) : WEXITSTATUS(status);
}
