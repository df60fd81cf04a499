/* Syscall user dispatch: every call becomes a SIGSYS, whose handler makes it or fakes it. */
#include "tests/bench/bench.h"
#include <err.h>
#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#define RESTORER_SIZE 16

static volatile char selector;
static bool fakes;

static void serve(int number, siginfo_t *info, void *context)
{
	(void)number;
	greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
	long result = FAKED_PARENT;
	if (!fakes || info->si_syscall != SYS_getppid) {
		selector = SYSCALL_DISPATCH_FILTER_ALLOW;
		result = syscall(info->si_syscall, registers[REG_RDI], registers[REG_RSI], registers[REG_RDX],
		                 registers[REG_R10], registers[REG_R8], registers[REG_R9]);
		selector = SYSCALL_DISPATCH_FILTER_BLOCK;
	}
	registers[REG_RAX] = result == -1 ? -errno : result;
}

void enter_user_dispatch(bool fake)
{
	struct sigaction action = {.sa_sigaction = serve, .sa_flags = SA_SIGINFO};
	fakes = fake;
	/* The C library's restorer must be exempt, or no handler could return. */
	if (sigaction(SIGSYS, &action, NULL) != 0 || sigaction(SIGSYS, NULL, &action) != 0 ||
	    prctl(PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_ON, action.sa_restorer, RESTORER_SIZE, &selector) != 0)
		err(1, "syscall user dispatch");
	selector = SYSCALL_DISPATCH_FILTER_BLOCK;
}
