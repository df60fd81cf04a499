/* Makes a call of each lane with the trap flag set. */
#include <signal.h>
#include <unistd.h>

static volatile int steps;

static void step(int signal)
{
	steps += signal == SIGTRAP;
}

int main(void)
{
	signal(SIGTRAP, step);
	__asm__ volatile("sub $128, %%rsp; pushf; orl $0x100, (%%rsp); popf; add $128, %%rsp" : : : "memory", "cc");

	int fine = getpid() > 0 && access("/", F_OK) == 0;

	__asm__ volatile("sub $128, %%rsp; pushf; andl $~0x100, (%%rsp); popf; add $128, %%rsp" : : : "memory", "cc");
	return !fine || steps < 10 || write(STDOUT_FILENO, "stepped\n", 8) != 8;
}
