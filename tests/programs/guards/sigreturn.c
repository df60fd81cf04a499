/* Asks for rt_sigreturn with a frame that the kernel would accept: a copy of a real one, or one that is spent. */
#include "cpu.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

static _Alignas(64) char copy[8192];
static void *volatile original;

static void handler(int signal, siginfo_t *info, void *context)
{
	(void)signal;
	(void)info;
	original = context;
	memcpy(copy, context, sizeof(ucontext_t));
}

int main(int argc, char **argv)
{
	static char alternate[1 << 16];
	static volatile int passes;
	static struct call_notes notes;

	sigaltstack(&(stack_t){.ss_sp = alternate, .ss_size = sizeof alternate}, NULL);
	sigaction(SIGUSR1, &(struct sigaction){.sa_sigaction = handler, .sa_flags = SA_SIGINFO | SA_ONSTACK}, NULL);

	/* In line, so that the frame leads back to this function. */
	noted_call(&notes, SYS_kill, getpid(), SIGUSR1, 0, 0);
	if (passes++) {
		puts("returned twice");
		fflush(stdout);
		_exit(0);
	}
	return_from_signal(argc > 1 && strcmp(argv[1], "copied") == 0 ? (void *)copy : original);
	return 1;
}
