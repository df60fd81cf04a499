/* The calls that the vDSO answers without the kernel. */
#include "check.h"
#include <time.h>

static void show(const char *name, long result)
{
	/* glibc takes any result of clock_gettime but zero for a negated errno. */
	bool faked = result == 12345 || (result < 0 && errno == -12345);
	printf("%s %s\n", name, faked ? "faked" : result < 0 ? strerror(errno) : "works");
}

CASE(report)
{
	struct timespec precise;
	struct timeval coarse;
	unsigned cpu, node;
	show("clock_gettime", clock_gettime(CLOCK_REALTIME, &precise));
	show("monotonic", clock_gettime(CLOCK_MONOTONIC, &precise));
	show("gettimeofday", gettimeofday(&coarse, NULL));
	show("time", time(NULL));
	show("getcpu", getcpu(&cpu, &node));
}

CASE(read_often)
{
	struct timespec now;
	for (int i = 0; i < 100000; i++)
		CHECK(clock_gettime(CLOCK_MONOTONIC, &now) == 0 && time(NULL) > 1000000000);
}
