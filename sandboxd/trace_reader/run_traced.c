#include "sandboxd/trace_reader/run_traced.h"

#include "base/raw.h"
#include "sandboxd/launch/launch.h"
#include "sandboxd/launch/watcher.h"
#include "sandboxd/trace_reader/output.h"

#include <errno.h>
#include <linux/futex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define ROUND_NANOSECONDS 25000000
#define ROUNDS_PER_SWEEP 40

static struct board *board;
static volatile sig_atomic_t program; /* its PID, until it is reaped */
static volatile sig_atomic_t is_interrupted;

static void wake(int signal)
{
	(void)signal;
	__atomic_add_fetch(&board->doorbell, 1, __ATOMIC_SEQ_CST);
}

/*
 * Forwards a signal to the program. A terminal signals its whole foreground group, so the program has those signals
 * already. The exception is a hang-up, which only the session's leader gets.
 */
static void pass_on(int signal, siginfo_t *info, void *context)
{
	int error = errno;

	(void)context;
	if (!program)
		is_interrupted = true;
	else if (info->si_code == SI_KERNEL ? signal == SIGHUP && getsid(0) == getpid() : info->si_pid != program)
		kill(program, signal);
	wake(signal);
	errno = error;
}

static void take_signals(void)
{
	static const int passed[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM};
	sigset_t none;

	for (size_t i = 0; i < COUNT(passed); i++)
		sigaction(passed[i], &(struct sigaction){.sa_sigaction = pass_on, .sa_flags = SA_SIGINFO}, NULL);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
}

static bool proc_is_ours(void)
{
	char link[16] = "";

	return readlink("/proc/self", link, sizeof link - 1) > 0 && strtol(link, NULL, 10) == getpid();
}

static _Noreturn void launch_traced(int fd, char **argv)
{
	/* A trace only watches, so it permits even io_uring, which a sandbox refuses by default. */
	static const char *const rules[] = {"io_uring_setup, io_uring_enter, io_uring_register:allow"};
	struct launch launch = {
	        .policy = {.rules = rules, .rule_count = COUNT(rules)},
	        .has_floor = true,
	        .floor = FLOOR_OFF,
	        .trace = &fd,
	        .walks_stacks = board->wants_stacks || board->wants_records,
	        .argv = argv,
	};

	board->first_pid = getpid();
	exit(launch_program(&launch));
}

/* The program starts with the signal mask and dispositions that we were given. */
static void start_program(int fd, char **argv)
{
	struct sigaction inherited;
	sigset_t all, mask;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &mask);
	sigaction(SIGCHLD, &(struct sigaction){.sa_handler = wake}, &inherited);
	program = fork();
	if (program < 0)
		launch_fail("cannot start a process");
	if (program == 0) {
		sigaction(SIGCHLD, &inherited, NULL);
		sigprocmask(SIG_SETMASK, &mask, NULL);
		launch_traced(fd, argv);
	}
	take_signals();
}

/* False once there is nothing left to wait for. */
static bool reap(struct reader *reader, int *program_status)
{
	int status;
	pid_t pid;

	while ((pid = waitpid(-1, &status, WNOHANG | __WALL)) > 0) {
		if (pid == program) {
			program = 0;
			*program_status = status;
		}
		reader_drain(reader);
		process_end(reader, pid, status);
	}
	return pid == 0 && (program || board->follows) && !is_interrupted;
}

static int read_to_end(struct reader *reader)
{
	int status = 0;

	for (unsigned round = 1;; round++) {
		uint32_t doorbell = __atomic_load_n(&board->doorbell, __ATOMIC_SEQ_CST);

		if (!reap(reader, &status))
			break;
		/* A line that has stayed open for a whole round belongs to a call that blocks, and is written as it is.
		 */
		if (!reader_drain(reader))
			output_flush();
		reader_sweep(reader, round % ROUNDS_PER_SWEEP == 0);
		RAW(futex, &board->doorbell, FUTEX_WAIT, doorbell, &(struct timespec){.tv_nsec = ROUND_NANOSECONDS});
	}
	reader_drain(reader);
	for (struct traced_thread *thread = reader->threads; thread; thread = thread->next)
		traced_thread_end(reader, thread, thread->last_status);
	if (reader->format->finish && reader->channels_seen)
		reader->format->finish();
	output_flush();
	return status;
}

static bool report_losses(const struct reader *reader)
{
	if (output_error())
		fprintf(stderr, "detox trace: cannot write the trace: %s\n", strerror(output_error()));
	if (board->lost_threads)
		fputs("detox trace: calls are missing: a thread got no buffer (see RLIMIT_AS and RLIMIT_FSIZE)\n",
		      stderr);
	if (reader->is_damaged)
		fputs("detox trace: calls are missing: the program wrote over its trace\n", stderr);
	return output_error() || board->lost_threads || reader->is_damaged;
}

int run_traced(struct reader *reader, int output, char **argv)
{
	board = reader->board;
	board->trusts_proc = proc_is_ours();
	watcher_announce(&board->reader);
	/* Orphans become our children, so wait() tells when the last traced process has gone. */
	if (board->follows && prctl(PR_SET_CHILD_SUBREAPER, 1) < 0)
		launch_fail("cannot adopt orphans");
	output_start(output);
	start_program(reader->fd, argv);
	watcher_close_all_but(reader->fd, output);

	int status = read_to_end(reader);
	bool has_losses = report_losses(reader);

	if (WIFSIGNALED(status))
		return watcher_die_by(WTERMSIG(status));
	return has_losses && !WEXITSTATUS(status) ? EXIT_SANDBOX_FAILED : WEXITSTATUS(status);
}
