/* Calls the library's functions in the way that its second argument names. The library comes and goes twice. */
#include <dlfcn.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/time.h>

typedef long function(long, long, long, long, long, long, long);

static void *library;
static long (*depth)(long);
static volatile long mistakes, expected;

static void tick(int signal)
{
	(void)signal;
	if (depth(3) != expected)
		mistakes++;
}

static void notice(int signal)
{
	(void)signal;
}

static void *work(void *unused)
{
	for (int i = 0; i < 1500; i++)
		tick(0);
	return unused;
}

/* Threads and a fast timer, all in the hooked function. */
static void storm(void)
{
	pthread_t threads[3];

	depth = (long (*)(long))dlsym(library, "depth");
	expected = depth(3);
	(void)signal(SIGALRM, tick);
	setitimer(ITIMER_REAL, &(struct itimerval){{0, 500L * SLOWDOWN}, {0, 500L * SLOWDOWN}}, NULL);
	for (int i = 0; i < 3; i++)
		pthread_create(&threads[i], NULL, work, NULL);
	for (int i = 0; i < 3; i++)
		pthread_join(threads[i], NULL);
	(void)signal(SIGALRM, SIG_IGN);
	printf("%ld,%ld\n", expected, mistakes);
}

static void escape(void)
{
	long (*leave)(jmp_buf *) = (long (*)(jmp_buf *))dlsym(library, "escape");
	jmp_buf back;

	for (volatile int i = 0; i < 100; i++)
		if (!setjmp(back))
			leave(&back);
	printf("%ld\n", leave(NULL));
}

int main(int argc, char **argv)
{
	(void)signal(SIGWINCH, notice);
	for (int round = 0; round < 2 && argc == 3; round++) {
		library = dlopen(argv[1], RTLD_NOW);
		if (strcmp(argv[2], "storm") == 0)
			storm();
		else if (strcmp(argv[2], "escape") == 0)
			escape();
		else if (strcmp(argv[2], "scale") == 0)
			printf("%g\n", ((double (*)(long, double))dlsym(library, "scale"))(3, 0.5));
		else
			printf("%ld\n", ((function *)dlsym(library, argv[2]))(1, 2, 3, 4, 5, 6, 7));
		dlclose(library);
	}
	return 0;
}
