/* The rules of delivery: flags, nesting, queues, and leaving a handler by a jump. */
#include "check.h"
#include <setjmp.h>
#include <sys/signalfd.h>
#include <ucontext.h>

static volatile int depth, deepest, handled;
static sigjmp_buf escape;

static void trace(int number, siginfo_t *info, void *context)
{
	check_policy();
	printf("%d:%d:%d ", number, info->si_code, info->si_code == SI_QUEUE ? info->si_value.sival_int : 0);
	handled++;
}

static void raise_again(int number, siginfo_t *info, void *context)
{
	if (++depth > deepest)
		deepest = depth;
	check_policy();
	if (++handled < 200)
		raise(number);
	depth--;
}

CASE(nodefer_nests)
{
	handle(SIGUSR1, raise_again, SA_NODEFER);
	CHECK(raise(SIGUSR1) == 0 && handled == 200 && deepest == 200);
}

CASE(otherwise_the_signal_waits)
{
	handle(SIGUSR1, raise_again, 0);
	CHECK(raise(SIGUSR1) == 0 && handled == 200 && deepest == 1);
}

static void raise_twice(void)
{
	handle(SIGUSR1, trace, SA_RESETHAND);
	raise(SIGUSR1);
	struct sigaction now;
	CHECK(sigaction(SIGUSR1, NULL, &now) == 0 && now.sa_handler == SIG_DFL && handled == 1);
	raise(SIGUSR1);
}

CASE(resethand)
{
	CHECK(status_of(raise_twice) == -SIGUSR1);
}

CASE(real_time_signals_queue_in_order)
{
	sigset_t all, before;
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &before);
	for (int i = 0; i < 60; i++) {
		int number = i % 10 ? SIGRTMIN + 2 - i % 3 : SIGUSR1;
		handle(number, trace, 0);
		CHECK(sigqueue(getpid(), number, (union sigval){.sival_int = i}) == 0);
	}
	sigprocmask(SIG_SETMASK, &before, NULL);
	CHECK(handled == 54 + 1);
}

static void expect_next(int number, siginfo_t *info, void *context)
{
	CHECK(info->si_value.sival_int == handled);
	handled++;
}

static void *send_many(void *target)
{
	for (int i = 0; i < 5000; i++) {
		while (pthread_sigqueue(*(pthread_t *)target, SIGRTMIN, (union sigval){.sival_int = i}) == EAGAIN)
			sched_yield();
		if (i % 8 == 0)
			usleep(10);
	}
	return NULL;
}

CASE(queue_keeps_its_order_during_checked_calls)
{
	pthread_t self = pthread_self();
	handle(SIGRTMIN, expect_next, 0);
	pthread_t sender = start_thread(send_many, &self);
	while (handled < 5000)
		check_policy();
	join(sender);
}

static void jump_away(int number, siginfo_t *info, void *context)
{
	handled++;
	siglongjmp(escape, 1);
}

CASE(siglongjmp_out_of_checked_calls)
{
	handle(SIGALRM, jump_away, 0);
	if (!sigsetjmp(escape, 1))
		tick_every(200);
	while (handled < 2000 / SLOWDOWN)
		CHECK(access("/usr/bin/../lib", F_OK) == 0);
	mask(SIG_BLOCK, SIGALRM);
	check_policy();
	CHECK(dup(0) == 3);
}

CASE(siglongjmp_out_of_a_blocked_open)
{
	CHECK(mkfifo("fifo", 0600) == 0);
	handle(SIGALRM, jump_away, SA_RESTART);
	if (!sigsetjmp(escape, 1))
		tick_every(300);
	if (handled < 1000 / SLOWDOWN)
		CHECK(open("./fifo", O_RDONLY) == -2);
	mask(SIG_BLOCK, SIGALRM);
	check_policy();
	CHECK(dup(0) == 3);
}

static ucontext_t first, second;

static void switch_away(int number, siginfo_t *info, void *context)
{
	CHECK(swapcontext(&first, &second) == 0);
}

static void coroutine(void)
{
	for (;;) {
		raise(SIGUSR2);
		CHECK(swapcontext(&second, &first) == 0);
	}
}

/* As a library of green threads does: other signals come and go before this handler returns. */
CASE(handler_switches_stacks_and_comes_back)
{
	static char stack[65536];
	getcontext(&second);
	second.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
	makecontext(&second, coroutine, 0);
	handle(SIGUSR1, switch_away, 0);
	handle(SIGUSR2, trace, 0);
	for (int i = 0; i < 5; i++)
		CHECK(raise(SIGUSR1) == 0 && handled == i + 1);
}

CASE(signalfd_takes_blocked_signals)
{
	sigset_t all;
	struct signalfd_siginfo info;
	sigfillset(&all);
	handle(SIGUSR1, trace, 0);
	sigprocmask(SIG_SETMASK, &all, NULL);
	int descriptor = signalfd(-1, &all, 0);
	raise(SIGUSR1);
	check_policy();
	CHECK(read(descriptor, &info, sizeof info) == sizeof info && info.ssi_signo == SIGUSR1 && !handled);
}

CASE(nocldwait_reaps)
{
	handle(SIGCHLD, trace, SA_NOCLDWAIT | SA_RESTART);
	if (fork() == 0)
		_exit(0);
	CHECK_FAILS(wait(NULL), ECHILD);
}

CASE(bad_requests)
{
	uint64_t action[4] = {0}, set = 0;
	CHECK_FAILS(syscall(SYS_rt_sigaction, SIGKILL, action, NULL, 8), EINVAL);
	CHECK_FAILS(syscall(SYS_rt_sigaction, 0, action, NULL, 8), EINVAL);
	CHECK_FAILS(syscall(SYS_rt_sigaction, 65, NULL, action, 8), EINVAL);
	CHECK_FAILS(syscall(SYS_rt_sigaction, -1, NULL, action, 8), EINVAL);
	CHECK_FAILS(syscall(SYS_rt_sigaction, SIGSYS, action, NULL, 4), EINVAL);
	CHECK_FAILS(syscall(SYS_rt_sigprocmask, 7, &set, NULL, 8), EINVAL);
	CHECK_FAILS(syscall(SYS_rt_sigprocmask, SIG_BLOCK, &set, NULL, 16), EINVAL);
	CHECK_FAILS(syscall(SYS_rt_sigsuspend, &set, 4), EINVAL);
	CHECK(syscall(SYS_rt_sigprocmask, 7, NULL, &set, 8) == 0);
	CHECK(syscall(SYS_rt_sigaction, SIGKILL, NULL, action, 8) == 0);
}
