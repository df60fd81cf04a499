/* Prints the resident KiB that 2,000 live threads add, each of which has used both lanes. */
#include "check.h"

#define THREADS 2000

static pthread_barrier_t all_started;

static void *live(void *unused)
{
	struct stat status;
	check_policy();
	CHECK(stat("/usr/bin/../lib", &status) == 0);
	pthread_barrier_wait(&all_started);
	pause();
	return unused;
}

CASE(measure)
{
	pthread_attr_t attributes;
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, 65536);
	pthread_barrier_init(&all_started, NULL, THREADS + 1);
	long before = own_status("VmRSS:");
	for (int i = 0; i < THREADS; i++) {
		pthread_t thread;
		CHECK(pthread_create(&thread, &attributes, live, NULL) == 0);
	}
	pthread_barrier_wait(&all_started);
	printf("%ld\n", own_status("VmRSS:") - before);
}
