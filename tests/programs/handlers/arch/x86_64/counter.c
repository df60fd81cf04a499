/* Reads the counter with each instruction, once from a thread, and then the clock. */
#include <pthread.h>
#include <stdio.h>
#include <time.h>
#include <x86intrin.h>

static void *read_counter(void *unused)
{
	unsigned processor;

	printf("%llu\n", __rdtscp(&processor));
	return unused;
}

int main(void)
{
	struct timespec now;
	pthread_t thread;

	printf("%llu\n", __rdtsc());
	pthread_create(&thread, NULL, read_counter, NULL);
	pthread_join(thread, NULL);
	clock_gettime(CLOCK_REALTIME, &now);
	printf("%ld\n", now.tv_sec);
	return 0;
}
