/* Makes a sensitive call from a stack that is sound, moved, or holds a return address that no call put there. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <ucontext.h>
#include <unistd.h>

#ifdef WRITABLE_CODE
__asm__(".pushsection .loose, \"awx\"; .byte 0; .popsection");
#endif

static const char data[] = "not code";

static void call_and_leave(void)
{
	dprintf(STDOUT_FILENO, "socket %d\n", socket(AF_UNIX, SOCK_STREAM, 0) >= 0);
	_exit(0);
}

static void handler(int signal)
{
	(void)signal;
	call_and_leave(); /* NOLINT(bugprone-signal-handler) */
}

static void *thread(void *unused)
{
	call_and_leave();
	return unused;
}

/* As an overflow would, it replaces its own return address. */
__attribute__((noinline)) static void smash(const void *target)
{
	void *volatile *slot = __builtin_frame_address(0);

	for (slot -= 2; *slot != __builtin_return_address(0);)
		slot++;
	*slot = (void *)target;
	call_and_leave();
}

int main(int argc, char **argv)
{
	const char *how = argc > 1 ? argv[1] : "";
	stack_t heap = {.ss_sp = malloc(1 << 16), .ss_size = 1 << 16};
	ucontext_t context;
	pthread_t other;

	if (strcmp(how, "altstack") == 0) {
		sigaltstack(&heap, NULL);
		sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK}, NULL);
		raise(SIGUSR1);
	} else if (strcmp(how, "thread") == 0) {
		pthread_create(&other, NULL, thread, NULL);
		pthread_join(other, NULL);
	} else if (strcmp(how, "pivot") == 0) {
		getcontext(&context);
		context.uc_stack = heap;
		makecontext(&context, call_and_leave, 0);
		setcontext(&context);
	} else if (strcmp(how, "data") == 0) {
		smash(data);
	} else if (strcmp(how, "function") == 0) {
		smash((const char *)thread + 1);
	}
	free(heap.ss_sp);
	call_and_leave();
}
