#include "sandboxd/launch/large_stack.h"

#include "sandboxd/launch/launch.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <ucontext.h>
#include <unistd.h>

#define STACK_SIZE (1UL << 20)

/* makecontext() passes only integers. */
static struct {
	int (*body)(int argc, char **argv);
	int argc, status;
	char **argv;
} pending;

static void run_pending(void)
{
	pending.status = pending.body(pending.argc, pending.argv);
}

int run_on_large_stack(int (*body)(int argc, char **argv), int argc, char **argv)
{
	static ucontext_t outer, inner;
	struct rlimit limit;

	/* Arguments and the environment may fill a quarter of the kernel's stack. */
	if (getrlimit(RLIMIT_STACK, &limit) == 0 && limit.rlim_cur >= 2 * STACK_SIZE)
		return body(argc, argv);

	char *stack = mmap(NULL, STACK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);

	if (stack == MAP_FAILED || mprotect(stack, (size_t)getpagesize(), PROT_NONE) < 0 || getcontext(&inner) < 0)
		launch_fail("cannot make a stack in place of the one that RLIMIT_STACK allows");
	pending.body = body;
	pending.argc = argc;
	pending.argv = argv;
	inner.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_SIZE};
	inner.uc_link = &outer;
	makecontext(&inner, run_pending, 0);
	if (swapcontext(&outer, &inner) < 0)
		launch_fail("cannot change stacks");
	return pending.status;
}
