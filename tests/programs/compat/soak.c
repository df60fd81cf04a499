/* Threads that come and go, forks, execs and cancellation under a 10 kHz timer, for argv[2] seconds. */
#include "check.h"
#include <dirent.h>
#include <spawn.h>
#include <stdatomic.h>
#include <time.h>

static atomic_long ticks;
static atomic_bool stopping;
static int never_written[2];

static void tick(int number, siginfo_t *info, void *context)
{
	check_policy();
	ticks++;
}

static void *obey(void *unused)
{
	for (int i = 0; i < 20; i++)
		check_policy();
	return unused;
}

static void *block(void *unused)
{
	char byte;
	for (;;)
		CHECK_FAILS(read(never_written[0], &byte, 1), EINTR);
}

CASE(then_obey)
{
	obey(NULL);
}

static void thread_once(void)
{
	join(start_thread(obey, NULL));
}

/* The thread takes no ticks, since a cancellation inside the handler would leak the handler's descriptor. */
static void cancel_once(void)
{
	mask(SIG_BLOCK, SIGALRM);
	pthread_t thread = start_thread(block, NULL);
	mask(SIG_UNBLOCK, SIGALRM);
	obey(NULL);
	CHECK(pthread_cancel(thread) == 0 && join(thread) == PTHREAD_CANCELED);
}

static void fork_once(void)
{
	CHECK(status_of(then_obey) == 0);
}

static void exec_once(void)
{
	pid_t child;
	char *words[] = {arguments[0], "then_obey", NULL};
	CHECK(posix_spawn(&child, words[0], NULL, NULL, words, environ) == 0 && wait_for(child) == 0);
}

static struct activity {
	const char *name;
	void (*once)(void);
	long count;
	pthread_t thread;
} activities[] = {{"threads", thread_once}, {"cancellations", cancel_once}, {"forks", fork_once}, {"execs", exec_once}};

static void *repeat(void *argument)
{
	struct activity *activity = argument;
	mask(SIG_UNBLOCK, SIGALRM);
	do {
		activity->once();
		activity->count++;
	} while (!stopping);
	return NULL;
}

static void run_for(long milliseconds)
{
	stopping = false;
	tick_every(100);
	for (size_t i = 0; i < COUNT(activities); i++)
		activities[i].thread = start_thread(repeat, &activities[i]);
	CHECK(nanosleep(&(struct timespec){milliseconds / 1000, milliseconds % 1000 * 1000000}, NULL) == 0);
	stopping = true;
	for (size_t i = 0; i < COUNT(activities); i++)
		join(activities[i].thread);
	tick_every(0);
}

static int open_descriptors(void)
{
	int count = 0;
	DIR *folder = opendir("/proc/self/fd");
	CHECK(folder);
	while (readdir(folder))
		count++;
	closedir(folder);
	return count;
}

CASE(soak)
{
	long milliseconds = 1000 * atol(arguments[2]);
	CHECK(pipe(never_written) == 0);
	handle(SIGALRM, tick, 0);
	mask(SIG_BLOCK, SIGALRM);
	run_for(milliseconds / 5);
	long descriptors = open_descriptors(), resident = own_status("RssAnon:");
	run_for(milliseconds - milliseconds / 5);
	for (size_t i = 0; i < COUNT(activities); i++)
		printf("%s=%ld ", activities[i].name, activities[i].count);
	printf("signals=%ld added_descriptors=%ld added_kib=%ld\n", ticks, open_descriptors() - descriptors,
	       own_status("RssAnon:") - resident);
}
