/* A handler resumes the machine context that an earlier handler saved, as preemptive user-level threads do. */
#include <signal.h>
#include <stdio.h>
#include <ucontext.h>

static mcontext_t saved;
static volatile int switches;

static void switch_context(int signal, siginfo_t *info, void *context)
{
	mcontext_t *machine = &((ucontext_t *)context)->uc_mcontext;

	(void)signal;
	(void)info;
	saved.fpregs = machine->fpregs;
	if (switches++)
		*machine = saved;
	else
		saved = *machine;
}

int main(void)
{
	sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = switch_context, .sa_flags = SA_SIGINFO}, NULL);
	__asm__ volatile("int3" : : : "memory");
	if (switches == 1)
		__asm__ volatile("sub $4096, %%rsp; int3" : : : "memory");
	printf("switched %d\n", switches);
	return 0;
}
