/* Counts the words that point into the runtime: on the stack, in signal contexts, and in registers after calls. */
#include "cpu.h"
#include "guards/maps.h"

#include <signal.h>
#include <stddef.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <ucontext.h>
#include <unistd.h>

/* In MiB, so that neither it nor a difference that a signal finds in a register passes for a pointer. */
static uintptr_t top;
static volatile int signals, leaks;

static void count(const void *words, size_t size)
{
	for (size_t i = 0; i < size / sizeof(uintptr_t); i++)
		leaks += top - (((const volatile uintptr_t *)words)[i] >> 20) < 64 << 10;
}

static void handler(int signal, siginfo_t *info, void *context)
{
	(void)signal;
	count(info, sizeof *info);
	count(context, offsetof(ucontext_t, uc_mcontext) + sizeof(mcontext_t));
	signals++;
}

static inline __attribute__((always_inline)) void call(long number)
{
	struct call_notes notes;

	noted_call(&notes, number, 0, 0, 0, 0);
	count(notes.scratch, sizeof notes.scratch);
}

int main(int argc, char **argv)
{
	static uintptr_t at_start[4096];
	const volatile uintptr_t *stack = (const uintptr_t *)argv + argc + 64;

	for (size_t i = 0; i < 4096; i++)
		at_start[i] = stack[-(long)i];
	top = ((uintptr_t)find_mapping("data").end >> 20) + 1;
	count(at_start, sizeof at_start);

	sigaction(SIGALRM, &(struct sigaction){.sa_sigaction = handler, .sa_flags = SA_SIGINFO}, NULL);
	setitimer(ITIMER_REAL, &(struct itimerval){{0, 200L * SLOWDOWN}, {0, 200L * SLOWDOWN}}, NULL);
	while (signals < 2000 / SLOWDOWN) {
		call(SYS_getppid);
		call(SYS_getpid);
		call(SYS_sigaltstack);
	}
	printf("%d\n", leaks);
	return 0;
}
