/* Prints the wall clock as each function reads it, and waits until a moment later in two ways. */
#include <semaphore.h>
#include <stdio.h>
#include <sys/time.h>
#include <time.h>

int main(void)
{
	struct timespec now;
	struct timeval old;
	time_t stored, returned = time(&stored);
	sem_t never;

	gettimeofday(&old, NULL);
	clock_gettime(CLOCK_REALTIME, &now);
	clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, &now, NULL);
	sem_init(&never, 0, 0);
	sem_timedwait(&never, &now);
	printf("%ld %ld %ld %ld\n", returned, stored, old.tv_sec, now.tv_sec);
	return 0;
}
