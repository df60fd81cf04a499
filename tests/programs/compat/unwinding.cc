/* Unwinders get from a signal handler, through an interrupted call, to the frames above it. */
#include "check.h"

static int ends[2];
static volatile pid_t waiter;
static volatile int destroyed;

struct witness {
	~witness()
	{
		destroyed = destroyed + 1;
	}
};

static void *wait_with_witness(void *fifo)
{
	witness alive;
	char byte;
	waiter = gettid();
	CHECK(fifo ? open(static_cast<char *>(fifo), O_RDONLY) >= 0 : read(ends[0], &byte, 1) == 1);
	return nullptr;
}

static void cancel(const char *fifo)
{
	pthread_t thread = start_thread(wait_with_witness, const_cast<char *>(fifo));
	while (!waiter)
		usleep(50);
	wait_until_asleep(waiter);
	CHECK(pthread_cancel(thread) == 0 && join(thread) == PTHREAD_CANCELED && destroyed == 1);
}

CASE(cancelled_read_runs_destructors)
{
	CHECK(pipe(ends) == 0);
	cancel(nullptr);
}

CASE(cancelled_open_runs_destructors)
{
	CHECK(mkfifo("fifo", 0600) == 0);
	cancel("fifo");
}

static void throw_number(int number, siginfo_t *, void *)
{
	tick_every(0);
	throw int{number};
}

CASE(handler_throws_out_of_a_read)
{
	CHECK(pipe(ends) == 0);
	handle(SIGALRM, throw_number, SA_NODEFER);
	try {
		tick_every(200000);
		wait_with_witness(nullptr);
	} catch (int number) {
		CHECK(number == SIGALRM);
	}
	CHECK(destroyed == 1);
	check_policy();
}
