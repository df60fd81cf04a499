/* The kernel only reads a signal frame, so a handler may return from one that it has made read-only. */
#include "check.h"
#include "cpu.h"

#define STACK_SIZE (1 << 17)

static char *stack;
static void *volatile frame;

static void protect(int protection)
{
	CHECK(mprotect(stack, STACK_SIZE, protection) == 0);
}

/* It writes nothing to its stack once that is read-only. */
static void freeze_own_stack(int number, siginfo_t *info, void *context)
{
	static struct call_notes notes;

	frame = context;
	noted_call(&notes, SYS_mprotect, (long)stack, STACK_SIZE, PROT_READ, 0);
}

static void prepare(void)
{
	stack = mmap(NULL, STACK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	CHECK(sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = STACK_SIZE}, NULL) == 0);
	handle(SIGUSR1, freeze_own_stack, SA_ONSTACK);
}

CASE(returns_again_and_again)
{
	prepare();
	for (int i = 0; i < 200; i++) {
		/* Each address is used twice. */
		CHECK(sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = STACK_SIZE - i % 100 * 64}, NULL) == 0);
		frame = NULL;
		CHECK(raise(SIGUSR1) == 0 && frame);
		CHECK_FAILS(getcwd(stack, 4096) ? 0 : -1, EFAULT);
		protect(PROT_READ | PROT_WRITE);
	}
	check_policy();
}

/* Returns from the same frame a second time, which the kernel allows. */
CASE(then_replay)
{
	static volatile int passes;
	static struct call_notes notes;

	prepare();
	noted_call(&notes, SYS_kill, getpid(), SIGUSR1, 0, 0);
	printf("returned %d\n", ++passes);
	if (passes == 2)
		_exit(0);
	if (strcmp(arguments[2], "writable") == 0)
		protect(PROT_READ | PROT_WRITE);
	return_from_signal(frame);
}
