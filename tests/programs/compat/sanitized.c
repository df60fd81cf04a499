/* For a build with a sanitizer: threads, a signal, a fork, and on request a bug for it to find. */
#include "check.h"

static volatile int contested;
static char *volatile block;

static void *obey(void *unused)
{
	int descriptor = open(refused_file, O_RDONLY);
	CHECK((descriptor < 0) == confined);
	return unused;
}

static void note(int number, siginfo_t *info, void *context)
{
	contested = 1;
}

static void obey_here(void)
{
	obey(NULL);
}

CASE(clean)
{
	handle(SIGUSR1, note, 0);
	CHECK(raise(SIGUSR1) == 0 && contested && status_of(obey_here) == 0);
	for (int i = 0; i < 8; i++)
		join(start_thread(obey, NULL));
	puts("clean");
}

static void *lose_memory(void *unused)
{
	for (int i = 0; i < 10; i++)
		block = malloc(100);
	return unused;
}

CASE(leak)
{
	join(start_thread(lose_memory, NULL));
}

CASE(overflow)
{
	block = malloc(8);
	block[8] = 1;
}

CASE(wild_pointer)
{
	block = BAD_POINTER;
	*block = 1;
}

static void *contest(void *unused)
{
	contested = 2;
	return unused;
}

CASE(race)
{
	pthread_t thread = start_thread(contest, NULL);
	usleep(50000);
	contested = 3;
	join(thread);
}
