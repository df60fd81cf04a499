/* Threads, however they start and end, obey the policy and give their memory back. */
#include "check.h"
#include <semaphore.h>

static void *obey(void *result)
{
	check_policy();
	return result;
}

CASE(pthreads_obey)
{
	pthread_t threads[16];
	for (size_t i = 0; i < COUNT(threads); i++)
		threads[i] = start_thread(obey, &threads[i]);
	for (size_t i = 0; i < COUNT(threads); i++)
		CHECK(join(threads[i]) == &threads[i]);
}

static void *obey_with_mask(void *unused)
{
	CHECK(is_blocked(SIGSYS) && is_blocked(SIGUSR1) && !is_blocked(SIGUSR2));
	mask(SIG_UNBLOCK, SIGSYS);
	return obey(unused);
}

CASE(mask_is_inherited_then_separate)
{
	mask(SIG_BLOCK, SIGSYS);
	mask(SIG_BLOCK, SIGUSR1);
	join(start_thread(obey_with_mask, NULL));
	CHECK(is_blocked(SIGSYS));
}

static void run_threads(int count)
{
	for (int i = 0; i < count; i++)
		join(start_thread(obey, NULL));
}

CASE(ten_thousand_leak_nothing)
{
	run_threads(200);
	long resident = own_status("VmRSS:"), mapped = own_status("VmSize:");
	run_threads(10000 / SLOWDOWN);
	CHECK(own_status("VmRSS:") - resident < 1024);
	CHECK(own_status("VmSize:") - mapped < 16384);
}

static void *obey_and_post(void *semaphore)
{
	check_policy();
	sem_post(semaphore);
	return NULL;
}

/* musl's detached thread unmaps its own stack, and then exits. */
CASE(detached_on_small_stacks)
{
	static sem_t done;
	pthread_attr_t attributes;
	pthread_attr_init(&attributes);
	pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
	CHECK(pthread_attr_setstacksize(&attributes, sysconf(_SC_THREAD_STACK_MIN)) == 0);
	sem_init(&done, 0, 0);
	for (int i = 0; i < 500; i++) {
		pthread_t thread;
		CHECK(pthread_create(&thread, &attributes, obey_and_post, &done) == 0);
		sem_wait(&done);
	}
	while (own_status("Threads:") > 1)
		usleep(1000);
}

static void *outlive(void *first)
{
	CHECK(!pthread_equal(pthread_self(), *(pthread_t *)first));
	join(*(pthread_t *)first);
	run_threads(3);
	puts("outlived the first thread");
	exit(0);
}

CASE(first_thread_leaves_first)
{
	static pthread_t first;
	first = pthread_self();
	start_thread(outlive, &first);
	pthread_exit(NULL);
}

static void *obey_for_ever(void *unused)
{
	for (;;)
		obey(unused);
}

static void exit_among_busy_threads(void)
{
	for (int i = 0; i < 3; i++)
		start_thread(obey_for_ever, NULL);
	usleep(5000);
	exit(7);
}

CASE(exit_ends_busy_threads)
{
	CHECK(status_of(exit_among_busy_threads) == 7);
}

static void *die_holding(void *mutex)
{
	CHECK(pthread_mutex_lock(mutex) == 0);
	return NULL;
}

CASE(robust_mutex_is_released)
{
	pthread_mutex_t mutex;
	pthread_mutexattr_t attributes;
	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
	pthread_mutex_init(&mutex, &attributes);
	join(start_thread(die_holding, &mutex));
	CHECK(pthread_mutex_lock(&mutex) == EOWNERDEAD);
}

/* The C library has every thread make this call, by a signal of its own. */
CASE(setuid_reaches_busy_threads)
{
	start_thread(obey_for_ever, NULL);
	for (int i = 0; i < 20; i++)
		CHECK(setuid(getuid()) == 0);
}
