/* Makes a call of each lane with the trap flag set, and then executes its arguments, if any. */
#include <signal.h>
#include <unistd.h>

static volatile int steps;

static void step(int signal)
{
	steps += signal == SIGTRAP;
}

int main(int argc, char **argv)
{
	signal(SIGTRAP, step);
	__asm__ volatile("sub $128, %%rsp; pushf; orl $0x100, (%%rsp); popf; add $128, %%rsp" : : : "memory", "cc");

	int fine = getpid() > 0 && access("/", F_OK) == 0;

	__asm__ volatile("sub $128, %%rsp; pushf; andl $~0x100, (%%rsp); popf; add $128, %%rsp" : : : "memory", "cc");
	if (!fine || steps < 10 || write(STDOUT_FILENO, "stepped\n", 8) != 8)
		return 1;
	return argc > 1 ? execv(argv[1], argv + 1) : 0;
}
