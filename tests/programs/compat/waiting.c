/* Calls that block, and signals that interrupt them or arrive just before them. */
#include "check.h"
#include <poll.h>
#include <time.h>

static int ends[2];
static volatile int ticks;

static void tick(int number, siginfo_t *info, void *context)
{
	check_policy();
	ticks++;
}

static void feed_on_third_tick(int number, siginfo_t *info, void *context)
{
	if (++ticks == 3)
		CHECK(write(ends[1], "x", 1) == 1);
}

static void open_writer_on_third_tick(int number, siginfo_t *info, void *context)
{
	if (++ticks == 3)
		CHECK(open("fifo", O_RDWR) >= 0);
}

CASE(read_is_interrupted)
{
	char byte;
	CHECK(pipe(ends) == 0);
	handle(SIGALRM, tick, 0);
	tick_every(2000);
	CHECK_FAILS(read(ends[0], &byte, 1), EINTR);
	CHECK(ticks);
}

CASE(read_is_restarted)
{
	char byte;
	CHECK(pipe(ends) == 0);
	handle(SIGALRM, feed_on_third_tick, SA_RESTART);
	tick_every(2000);
	CHECK(read(ends[0], &byte, 1) == 1 && byte == 'x');
}

CASE(checked_open_is_interrupted)
{
	CHECK(mkfifo("fifo", 0600) == 0);
	handle(SIGALRM, tick, 0);
	tick_every(2000);
	CHECK_FAILS(open("fifo", O_RDONLY), EINTR);
	CHECK(dup(0) == 3);
}

CASE(checked_open_is_restarted)
{
	CHECK(mkfifo("fifo", 0600) == 0);
	handle(SIGALRM, open_writer_on_third_tick, SA_RESTART);
	tick_every(2000);
	CHECK(open("fifo", O_RDONLY) >= 0 && ticks >= 3);
}

CASE(sleeps_are_never_restarted)
{
	struct timespec left = {0, 0};
	sigset_t none;
	sigemptyset(&none);
	handle(SIGALRM, tick, SA_RESTART);
	tick_every(2000);
	CHECK_FAILS(nanosleep(&(struct timespec){100, 0}, &left), EINTR);
	CHECK(left.tv_sec > 50 && left.tv_sec <= 100);
	CHECK_FAILS(poll(NULL, 0, -1), EINTR);
	CHECK_FAILS(ppoll(NULL, 0, NULL, &none), EINTR);
	CHECK_FAILS(sigsuspend(&none), EINTR);
	CHECK_FAILS(pause(), EINTR);
}

static void sleep_a_little(void)
{
	CHECK(nanosleep(&(struct timespec){0, 300000000}, NULL) == 0);
}

/* The kernel resumes the sleep by restart_syscall, which the program never asked for. */
CASE(sleep_goes_on_after_a_stop)
{
	pid_t child = fork();
	if (child == 0) {
		sleep_a_little();
		raise(SIGKILL);
	}
	wait_until_asleep(child);
	siginfo_t info;
	CHECK(kill(child, SIGSTOP) == 0 && waitid(P_PID, child, &info, WSTOPPED | WEXITED | WNOWAIT) == 0);
	CHECK(kill(child, SIGCONT) == 0 && wait_for(child) == -SIGKILL);
}

CASE(fast_timer_during_checked_calls)
{
	handle(SIGALRM, tick, 0);
	tick_every(100);
	while (ticks < 3000 / SLOWDOWN) {
		int descriptor = open("/dev/null", O_WRONLY);
		CHECK(descriptor == 3 && write(descriptor, "x", 1) == 1 && close(descriptor) == 0);
		check_policy();
	}
}

static void feed(int number, siginfo_t *info, void *context)
{
	CHECK(write(ends[1], "x", 1) == 1);
}

/* One signal, ever nearer to the call's start. If it were held back while the call blocks, this would hang. */
CASE(signal_just_before_blocking_is_not_lost)
{
	CHECK(pipe(ends) == 0);
	handle(SIGALRM, feed, SA_RESTART);
	sigset_t none;
	sigemptyset(&none);
	for (int i = 0; i < 4000; i++) {
		char byte;
		setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 1 + i % 23}, NULL);
		if (i % 2)
			ppoll(&(struct pollfd){ends[0], POLLIN, 0}, 1, NULL, &none);
		CHECK(read(ends[0], &byte, 1) == 1);
	}
}

CASE(wait_with_a_mask_that_times_out_restores_the_mask)
{
	sigset_t all;
	sigfillset(&all);
	CHECK(ppoll(NULL, 0, &(struct timespec){0, 1000}, &all) == 0 && !is_blocked(SIGSYS) && !is_blocked(SIGINT));
}
