#include "sandboxd/launch/process_tree.h"

#include <dirent.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define GRACE_SECONDS 5

static pid_t parent_of(pid_t pid)
{
	char name[32], line[512] = "";

	snprintf(name, sizeof name, "/proc/%d/stat", pid);
	FILE *file = fopen(name, "re");
	if (!file)
		return 0;
	size_t length = fread(line, 1, sizeof line - 1, file);
	fclose(file);

	/* "PID (NAME) STATE PARENT", where NAME may hold anything. */
	const char *end = memrchr(line, ')', length);
	return end && strlen(end) > 4 ? (pid_t)strtol(end + 4, NULL, 10) : 0;
}

/*
 * Forwards a signal to our children. A child keeps its PID until we wait for it, so no other process can be hit. A
 * signal from the terminal has reached our process group already, and is not sent there again.
 */
static void pass_on(const siginfo_t *signal)
{
	DIR *processes = opendir("/proc");

	for (const struct dirent *entry; processes && (entry = readdir(processes));) {
		pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);

		if (pid > 0 && parent_of(pid) == getpid() &&
		    (signal->si_code != SI_KERNEL || getpgid(pid) != getpgrp()))
			kill(pid, signal->si_signo);
	}
	if (processes)
		closedir(processes);
}

/* Returns whether any child is left. */
static bool reap(pid_t *first, struct process_tree_end *end)
{
	pid_t pid;

	for (int status; (pid = waitpid(-1, &status, WNOHANG | __WALL)) > 0;)
		if (pid == *first) {
			end->status = status;
			*first = 0;
		}
	return pid == 0;
}

/* These ask a daemon to reload or to reopen its logs. A SIGHUP from the kernel means that the terminal is gone. */
static bool asks_to_stop(const siginfo_t *signal)
{
	return signal->si_signo == SIGHUP ? signal->si_code == SI_KERNEL
	                                  : signal->si_signo != SIGUSR1 && signal->si_signo != SIGUSR2;
}

static struct process_tree_end wait_for_all(pid_t first, const sigset_t *watched)
{
	struct process_tree_end end = {0};
	bool has_told = false;

	while ((end.lives_on = reap(&first, &end))) {
		bool may_tell = !first && !has_told && !end.signal;
		siginfo_t signal;

		if (sigtimedwait(watched, &signal, may_tell ? &(struct timespec){.tv_sec = 1} : NULL) < 0) {
			if (errno == EAGAIN)
				fputs("detox: the program has left processes running; Ctrl-C ends them\n", stderr);
			has_told |= errno == EAGAIN;
		} else if (signal.si_signo == SIGALRM && end.signal) {
			break;
		} else if (signal.si_signo != SIGCHLD) {
			pass_on(&signal);
			if (!asks_to_stop(&signal))
				continue;
			if (!end.signal)
				alarm(GRACE_SECONDS);
			end.signal = signal.si_signo;
		}
	}
	return end;
}

struct process_tree_end process_tree_run(struct launch *launch)
{
	static const int signals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGCHLD, SIGALRM};
	sigset_t watched, original;

	sigemptyset(&watched);
	for (size_t i = 0; i < COUNT(signals); i++)
		sigaddset(&watched, signals[i]);
	sigprocmask(SIG_BLOCK, &watched, &original);

	/*
	 * If SIGCHLD were ignored, we could not wait for children. As a subreaper we inherit a daemon when its parent
	 * exits.
	 */
	sighandler_t inherited = signal(SIGCHLD, SIG_DFL);
	pid_t first = prctl(PR_SET_CHILD_SUBREAPER, 1) < 0 ? -1 : fork();

	if (first < 0)
		launch_fail("cannot start the program");
	if (first == 0) {
		signal(SIGCHLD, inherited);
		sigprocmask(SIG_SETMASK, &original, NULL);
		_exit(launch_program(launch));
	}
	return wait_for_all(first, &watched);
}
