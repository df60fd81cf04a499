/* SIGSYS belongs to the runtime, yet the program may block, ignore, handle and send it as any other. */
#include "check.h"
#include <poll.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <ucontext.h>

static volatile int handled, code;

static void note(int number, siginfo_t *info, void *context)
{
	check_policy();
	code = info->si_code;
	handled++;
}

CASE(everything_blocked)
{
	sigset_t all;
	sigfillset(&all);
	CHECK(sigprocmask(SIG_SETMASK, &all, NULL) == 0);
	check_policy();
	for (int number = 1; number < 32; number++)
		CHECK(is_blocked(number) == (number != SIGKILL && number != SIGSTOP));
}

CASE(every_handler_reset_or_ignored)
{
	for (int number = 1; number < NSIG; number++)
		printf("%d", signal(number, SIG_IGN) == SIG_DFL);
	check_policy();
	CHECK(raise(SIGSYS) == 0 && raise(SIGSEGV) == 0);
	for (int number = 1; number < NSIG; number++)
		printf("%d", signal(number, SIG_DFL) == SIG_IGN);
	check_policy();
}

CASE(own_handler_reads_back_and_sees_only_its_own)
{
	struct sigaction set = {.sa_sigaction = note, .sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK}, got;
	sigfillset(&set.sa_mask);
	CHECK(sigaction(SIGSYS, &set, NULL) == 0 && sigaction(SIGSYS, NULL, &got) == 0);
	CHECK(got.sa_sigaction == note && sigismember(&got.sa_mask, SIGSYS) && !sigismember(&got.sa_mask, SIGKILL));
	printf("flags %#x\n", got.sa_flags);
	check_policy();
	CHECK(!handled && kill(getpid(), SIGSYS) == 0 && handled == 1 && code == SI_USER);
}

static void raise_sigsys(void)
{
	raise(SIGSYS);
}

CASE(default_action_kills)
{
	CHECK(status_of(raise_sigsys) == -SIGSYS);
}

CASE(stays_pending_while_blocked)
{
	sigset_t pending;
	handle(SIGSYS, note, 0);
	mask(SIG_BLOCK, SIGSYS);
	raise(SIGSYS);
	check_policy();
	CHECK(!handled && sigpending(&pending) == 0 && sigismember(&pending, SIGSYS));
	mask(SIG_UNBLOCK, SIGSYS);
	CHECK(handled == 1 && code == SI_TKILL);
}

CASE(is_taken_by_sigtimedwait)
{
	sigset_t set;
	sigemptyset(&set);
	sigaddset(&set, SIGSYS);
	mask(SIG_BLOCK, SIGSYS);
	raise(SIGSYS);
	CHECK(sigtimedwait(&set, NULL, &(struct timespec){1, 0}) == SIGSYS);
	CHECK_FAILS(sigtimedwait(&set, NULL, &(struct timespec){0, 0}), EAGAIN);
}

static void expect_sigsys_blocked(int number, siginfo_t *info, void *context)
{
	CHECK(is_blocked(SIGSYS) && !sigismember(&((ucontext_t *)context)->uc_sigmask, SIGSYS));
	note(number, info, context);
}

CASE(in_a_handlers_mask)
{
	struct sigaction action = {.sa_sigaction = expect_sigsys_blocked, .sa_flags = SA_SIGINFO};
	sigfillset(&action.sa_mask);
	CHECK(sigaction(SIGUSR1, &action, NULL) == 0 && raise(SIGUSR1) == 0 && handled == 1 && !is_blocked(SIGSYS));
}

CASE(in_the_mask_of_a_wait)
{
	sigset_t others;
	struct epoll_event event;
	int poller = epoll_create1(0);
	sigfillset(&others);
	sigdelset(&others, SIGUSR1);
	handle(SIGUSR1, expect_sigsys_blocked, 0);
	mask(SIG_BLOCK, SIGUSR1);
	CHECK_FAILS((raise(SIGUSR1), sigsuspend(&others)), EINTR);
	CHECK_FAILS((raise(SIGUSR1), ppoll(NULL, 0, NULL, &others)), EINTR);
	CHECK_FAILS((raise(SIGUSR1), pselect(0, NULL, NULL, NULL, NULL, &others)), EINTR);
	CHECK_FAILS((raise(SIGUSR1), epoll_pwait(poller, &event, 1, -1, &others)), EINTR);
	CHECK_FAILS((raise(SIGUSR1), epoll_pwait2(poller, &event, 1, NULL, &others)), EINTR);
	CHECK(handled == 5 && is_blocked(SIGUSR1) && !is_blocked(SIGSYS) && !is_blocked(SIGUSR2));
}

static void block_on_return(int number, siginfo_t *info, void *context)
{
	sigaddset(&((ucontext_t *)context)->uc_sigmask, SIGSYS);
	sigaddset(&((ucontext_t *)context)->uc_sigmask, SIGUSR2);
}

CASE(in_an_edited_context)
{
	handle(SIGUSR1, block_on_return, 0);
	raise(SIGUSR1);
	check_policy();
	CHECK(is_blocked(SIGSYS) && is_blocked(SIGUSR2) && !is_blocked(SIGUSR1));
}

CASE(then_find_it_blocked_and_ignored)
{
	check_policy();
	CHECK(is_blocked(SIGSYS) && is_blocked(SIGSEGV) && signal(SIGSYS, SIG_DFL) == SIG_IGN);
	CHECK(signal(SIGSEGV, SIG_DFL) == SIG_IGN && signal(SIGBUS, SIG_DFL) == SIG_DFL && !is_blocked(SIGUSR1));
}

CASE(state_survives_exec)
{
	signal(SIGSYS, SIG_IGN);
	signal(SIGSEGV, SIG_IGN);
	handle(SIGBUS, note, 0);
	mask(SIG_BLOCK, SIGSYS);
	mask(SIG_BLOCK, SIGSEGV);
	exec_case("then_find_it_blocked_and_ignored");
}
