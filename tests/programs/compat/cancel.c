/* pthread_cancel, which C libraries decide by where the signal found the thread. */
#include "check.h"

static int ends[2];
static volatile pid_t waiter;
static volatile int cleaned;

static void clean(void *unused)
{
	check_policy();
	cleaned++;
}

static void *wait_in(void *call)
{
	pthread_cleanup_push(clean, NULL);
	waiter = syscall(SYS_gettid);
	((void (*)(void))call)();
	pthread_cleanup_pop(0);
	return NULL;
}

static void cancel(void (*call)(void), bool once_asleep)
{
	waiter = cleaned = 0;
	pthread_t thread = start_thread(wait_in, call);
	while (!waiter)
		usleep(50);
	if (once_asleep)
		wait_until_asleep(waiter);
	CHECK(pthread_cancel(thread) == 0 && join(thread) == PTHREAD_CANCELED && cleaned == 1);
}

static void read_pipe(void)
{
	char byte;
	CHECK(read(ends[0], &byte, 1) == 1);
}

CASE(blocked_in_read)
{
	CHECK(pipe(ends) == 0);
	cancel(read_pipe, true);
}

static void open_fifo(void)
{
	open("fifo", O_RDONLY);
}

CASE(blocked_in_a_checked_open)
{
	CHECK(mkfifo("fifo", 0600) == 0);
	cancel(open_fifo, true);
}

static void suspend(void)
{
	sigset_t none;
	sigemptyset(&none);
	sigsuspend(&none);
}

CASE(blocked_in_sigsuspend)
{
	cancel(suspend, true);
}

/* A request that arrives on the way into the call must not be lost. */
CASE(about_to_block)
{
	CHECK(pipe(ends) == 0 && mkfifo("fifo", 0600) == 0);
	for (int i = 0; i < 300; i++)
		cancel(i % 2 ? read_pipe : open_fifo, false);
}

static void call_for_ever(void)
{
	pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL); /* NOLINT: the point of the case */
	for (;;) {
		getppid();
		syscall(SYS_faccessat, AT_FDCWD, "/", F_OK);
	}
}

CASE(asynchronously)
{
	for (int i = 0; i < 100; i++)
		cancel(call_for_ever, false);
}
