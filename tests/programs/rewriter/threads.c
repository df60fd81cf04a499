/* Draws in the C library's hand-written sites: clone, vfork, cancellable calls and the signal restorer. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

static int ends[2];

static void *wait_for_input(void *unused)
{
	char byte;

	return read(ends[0], &byte, 1) ? unused : NULL;
}

static void ignore(int number)
{
	(void)number;
}

int main(void)
{
	pthread_t thread;
	void *result;

	if (pipe(ends) || signal(SIGUSR1, ignore) == SIG_ERR || raise(SIGUSR1) ||
	    pthread_create(&thread, NULL, wait_for_input, NULL) || pthread_cancel(thread) ||
	    pthread_join(thread, &result))
		return 1;
	if (vfork() == 0) // NOLINT(clang-analyzer-security.insecureAPI.vfork)
		_exit(0);
	wait(NULL);
	puts(result == PTHREAD_CANCELED ? "cancelled" : "not cancelled");
}
