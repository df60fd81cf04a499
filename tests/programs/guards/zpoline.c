/* Calls through page zero: odd numbers, a storm of signals, and null pointers. */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <ucontext.h>
#include <unistd.h>

static volatile int signals, astray;

static void handler(int signal, siginfo_t *info, void *context)
{
	(void)signal;
	(void)info;
	astray += ((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP] < 4096;
	if (++signals == 500)
		setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
}

int main(int argc, char **argv)
{
	static const long unknown[] = {400, 511, 520, 640, 1000, 4095, 100000, -1, 0x7000000000000400};
	void (*volatile null)(void) = NULL;
	int wrong = 0;

	/* NOLINTBEGIN(clang-analyzer-core.*) */
	if (argc > 1 && strcmp(argv[1], "call") == 0)
		__asm__ volatile("mov $110, %%eax; call *%0" : : "r"(null) : "rax", "memory");
	if (argc > 1 && strcmp(argv[1], "read") == 0)
		return *(volatile char *)null;
	/* NOLINTEND(clang-analyzer-core.*) */
	for (size_t i = 0; i < sizeof unknown / sizeof *unknown; i++)
		wrong += syscall(unknown[i]) != -1 || errno != ENOSYS;

	sigaction(SIGALRM, &(struct sigaction){.sa_sigaction = handler, .sa_flags = SA_SIGINFO}, NULL);
	setitimer(ITIMER_REAL, &(struct itimerval){{0, 500}, {0, 500}}, NULL);
	for (int calls = 0; calls < 1000 || signals < 500; calls++)
		wrong += getppid() != 7;
	printf("wrong %d astray %d\n", wrong, astray);
	return 0;
}
