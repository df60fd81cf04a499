/* faulty SCENE prints the numbers of the calls that failed. */
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define CALLS 200
#define READS 8

static int ends[2];
static volatile sig_atomic_t interruptions;

static void *probe(void *unused)
{
	char line[8 * CALLS] = "", *end = line;

	for (int i = 1; i <= CALLS; i++)
		if (syscall(SYS_getpgid, 0) < 0)
			end += sprintf(end, "%d ", i);
	*end++ = '\n';
	(void)!write(1, line, end - line);
	return unused;
}

/* Each read is interrupted and restarted a few times before there is a byte for it. */
static void tick(int number)
{
	(void)number;
	getppid();
	if (++interruptions % 4 == 0)
		(void)!write(ends[1], "x", 1);
}

static void restarted_reads(void)
{
	(void)!pipe(ends);
	sigaction(SIGALRM, &(struct sigaction){.sa_handler = tick, .sa_flags = SA_RESTART}, NULL);
	setitimer(ITIMER_REAL, &(struct itimerval){{0, 2000}, {0, 2000}}, NULL);
	for (int i = 1; i <= READS; i++)
		if (read(ends[0], &(char){0}, 1) < 0)
			printf("%d ", i);
	puts("");
}

int main(int count, char **words)
{
	char *again[] = {words[0], NULL};
	const char *scene = count > 1 ? words[1] : "";
	pthread_t thread;
	pid_t child;

	if (strcmp(scene, "restart") == 0) {
		restarted_reads();
		return 0;
	}
	probe(NULL);
	if (strcmp(scene, "thread") == 0) {
		pthread_create(&thread, NULL, probe, NULL);
		pthread_join(thread, NULL);
	} else if (strcmp(scene, "exec") == 0) {
		execv(words[0], again);
	} else if (strcmp(scene, "children") == 0) {
		if (fork() == 0)
			return probe(NULL) != NULL;
		wait(NULL);
		posix_spawn(&child, words[0], NULL, NULL, again, environ);
		wait(NULL);
		probe(NULL);
	}
	return 0;
}
