/* clone and clone3 made by hand, with the flags that C libraries and sanitizers use. */
#include "check.h"
#include <linux/futex.h>
#include <linux/sched.h>
#include <poll.h>

static char stack[65536] __attribute__((aligned(16)));
static volatile int shared;

static int obey(void *unused)
{
	check_policy();
	shared = 1;
	return 5;
}

static void ignore(int number, siginfo_t *info, void *context)
{
}

static void *handler_of(int number)
{
	struct sigaction action;
	CHECK(sigaction(number, NULL, &action) == 0);
	return action.sa_handler;
}

CASE(thread)
{
	static volatile pid_t id;
	int flags = CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD | CLONE_PARENT_SETTID |
	            CLONE_CHILD_CLEARTID;
	pid_t started = clone(obey, stack + sizeof stack, flags, NULL, &id, NULL, &id);
	CHECK(started > 0);
	while (id)
		syscall(SYS_futex, &id, FUTEX_WAIT, started, NULL);
	CHECK(shared);
}

CASE(process_on_a_new_stack)
{
	CHECK(wait_for(clone(obey, stack + sizeof stack, SIGCHLD, NULL)) == 5 && !shared);
}

CASE(processes_that_share_memory_leak_nothing)
{
	long mapped = 0;
	for (int i = 0; i < 300; i++) {
		if (i == 20)
			mapped = own_status("VmSize:");
		CHECK(wait_for(clone(obey, stack + sizeof stack, CLONE_VM | CLONE_FILES, NULL)) == 5 && shared);
	}
	CHECK(own_status("VmSize:") - mapped < 8192);
}

static int install_handler(void *unused)
{
	handle(SIGUSR1, ignore, 0);
	return 0;
}

CASE(handlers_are_shared_only_on_request)
{
	CHECK(wait_for(clone(install_handler, stack + sizeof stack, CLONE_VM, NULL)) == 0);
	CHECK(handler_of(SIGUSR1) == SIG_DFL);
	CHECK(wait_for(clone(install_handler, stack + sizeof stack, CLONE_VM | CLONE_SIGHAND, NULL)) == 0);
	CHECK(handler_of(SIGUSR1) == ignore && raise(SIGUSR1) == 0);
}

CASE(clear_sighand)
{
	handle(SIGUSR1, ignore, 0);
	handle(SIGSYS, ignore, 0);
	signal(SIGUSR2, SIG_IGN);
	struct clone_args request = {.flags = CLONE_CLEAR_SIGHAND, .exit_signal = SIGCHLD};
	pid_t child = syscall(SYS_clone3, &request, sizeof request);
	if (child == 0) {
		check_policy();
		CHECK(handler_of(SIGUSR1) == SIG_DFL && handler_of(SIGSYS) == SIG_DFL &&
		      handler_of(SIGUSR2) == SIG_IGN);
		_exit(0);
	}
	CHECK(wait_for(child) == 0 && handler_of(SIGUSR1) == ignore);
}

CASE(pidfd)
{
	int descriptor = -1;
	struct clone_args request = {.flags = CLONE_PIDFD, .pidfd = (uintptr_t)&descriptor, .exit_signal = SIGCHLD};
	pid_t child = syscall(SYS_clone3, &request, sizeof request);
	if (child == 0)
		_exit(3);
	CHECK(descriptor == 3 && poll(&(struct pollfd){descriptor, POLLIN, 0}, 1, -1) == 1 && wait_for(child) == 3);
}

CASE(bad_requests)
{
	struct {
		struct clone_args known;
		char future[64];
	} request = {.known.flags = CLONE_THREAD};
	CHECK_FAILS(syscall(SYS_clone3, &request, sizeof request), EINVAL);
	CHECK_FAILS(syscall(SYS_clone3, &request, 8), EINVAL);
	CHECK_FAILS(syscall(SYS_clone3, &request, 1 << 20), E2BIG);
	CHECK_FAILS(syscall(SYS_clone3, BAD_POINTER, sizeof request), EFAULT);
	request.future[63] = 1;
	CHECK_FAILS(syscall(SYS_clone3, &request, sizeof request), E2BIG);
	for (int i = 0; i < 100; i++)
		CHECK_FAILS(clone(obey, stack + sizeof stack, CLONE_VM | CLONE_THREAD, NULL), EINVAL);
	CHECK(!is_blocked(SIGUSR1));
}
