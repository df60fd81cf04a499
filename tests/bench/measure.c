/* measure [-m MECHANISM] [-f] [-b] [-t THREADS] [-s SLICES] OPERATION [ARG...] prints the nanoseconds that one takes.
 * measure memory FIELD prints a field of /proc/self/smaps_rollup, in KiB.
 *
 * The time is the median of many short slices, few of which another process interrupts. What takes too
 * long for that asks for the best slice, by -b. */
#include "tests/bench/bench.h"
#include <err.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define SLICE_NANOSECONDS 100000
#define MOST_SLICES 1000

static const struct operation *operation;
static atomic_int running;
static cpu_set_t given_cpus;

static double time_slice(long times)
{
	struct timespec start, end;
	clock_gettime(CLOCK_MONOTONIC, &start);
	operation->repeat(times);
	clock_gettime(CLOCK_MONOTONIC, &end);
	return (double)(end.tv_sec - start.tv_sec) * 1e9 + (double)(end.tv_nsec - start.tv_nsec);
}

static int by_value(const void *left, const void *right)
{
	double first = *(const double *)left, second = *(const double *)right;
	return (first > second) - (first < second);
}

static double typical_time(long slices, bool best)
{
	double samples[MOST_SLICES];
	long times = 1;
	/* Twice in a row, since one slice may be slow by chance, and the first always is. */
	for (int long_enough = 0; long_enough < 2 && slices > 1;)
		if (time_slice(times) >= SLICE_NANOSECONDS) {
			long_enough++;
		} else {
			long_enough = 0;
			times *= 2;
		}
	for (long i = 0; i < slices; i++)
		samples[i] = time_slice(times) / (double)times;
	qsort(samples, slices, sizeof *samples, by_value);
	return samples[best ? 0 : slices / 2];
}

/* On one CPU, threads that take turns would look as if they did not hinder each other. */
static void take_a_cpu(int which)
{
	cpu_set_t one;
	int cpu = 0;
	while (cpu < CPU_SETSIZE && (!CPU_ISSET(cpu, &given_cpus) || which-- > 0))
		cpu++;
	CPU_ZERO(&one);
	CPU_SET(cpu, &one);
	if (sched_setaffinity(0, sizeof one, &one) != 0)
		errx(NOT_APPLICABLE, "each thread needs a CPU of its own");
}

static void *compete(void *unused)
{
	static atomic_int competitors;
	take_a_cpu(++competitors);
	running++;
	for (;;)
		operation->repeat(1000);
	return unused;
}

static void start_competitors(long count)
{
	pthread_t thread;
	if (count && sched_getaffinity(0, sizeof given_cpus, &given_cpus) == 0)
		take_a_cpu(0);
	for (long i = 0; i < count; i++)
		if (pthread_create(&thread, NULL, compete, NULL) != 0)
			errx(1, "cannot start a thread");
	while (running < count)
		usleep(1000);
}

static int print_memory(const char *field)
{
	char line[256];
	FILE *rollup = fopen("/proc/self/smaps_rollup", "r");
	while (rollup && fgets(line, sizeof line, rollup))
		if (strncmp(line, field, strlen(field)) == 0 && line[strlen(field)] == ':')
			return printf("%ld\n", strtol(line + strlen(field) + 1, NULL, 10)) < 0;
	errx(1, "cannot read %s", field);
}

int main(int count, char **words)
{
	const char *mechanism = NULL;
	bool fake = false, best = false;
	long threads = 1, slices = 21;
	for (int option; (option = getopt(count, words, "+m:fbt:s:")) != -1;)
		if (option == 'm')
			mechanism = optarg;
		else if (option == 'f')
			fake = true;
		else if (option == 'b')
			best = true;
		else if (option == 't')
			threads = strtol(optarg, NULL, 10);
		else if (option == 's')
			slices = strtol(optarg, NULL, 10);
		else
			return 2;
	if (optind == count || slices < 1 || slices > MOST_SLICES)
		errx(2, "name an operation, and from 1 to %d slices", MOST_SLICES);
	if (strcmp(words[optind], "memory") == 0 && optind + 1 < count)
		return print_memory(words[optind + 1]);
	operation = prepare_operation(words[optind], words + optind + 1);
	if (!operation)
		errx(2, "no such operation: %s", words[optind]);
	if (mechanism)
		enter_mechanism(mechanism, fake, words[optind + 1]);
	if (operation->applies && !operation->applies())
		return NOT_APPLICABLE;
	start_competitors(threads - 1);
	printf("%.3f\n", typical_time(slices, best));
	return 0;
}
