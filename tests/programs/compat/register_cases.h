/* The cases that every CPU's registers.c has. It first defines probe(), which makes a call and checks the registers. */
#pragma once

#define PROBE(number, ...) probe(number, (uint64_t[]){__VA_ARGS__}, COUNT(((uint64_t[]){__VA_ARGS__})))

CASE(allow)
{
	CHECK(PROBE(SYS_getpid, 1) == getpid());
}

CASE(fake)
{
	check_parent(PROBE(SYS_getppid, 1));
}

/* The test has an errno rule and a log rule for the next two. */
CASE(refuse)
{
	CHECK(PROBE(SYS_sched_yield, 1) == (confined ? -EDOM : 0));
}

CASE(record)
{
	CHECK(PROBE(SYS_getpgid, 0) == getpgrp());
}

CASE(unknown_number)
{
	CHECK(PROBE(1000, 1) == -ENOSYS && PROBE(100000, 1) == -ENOSYS);
}

static void clobber(int number, siginfo_t *info, void *context)
{
#ifdef CHECK_STATE_IN_SIGNAL_HANDLER /* where the kernel resets some of it */
	CHECK_STATE_IN_SIGNAL_HANDLER();
#endif
	printf("%.1f ", number / 4.0);
	check_policy();
}

CASE(take_a_signal)
{
	handle(SIGUSR1, clobber, 0);
	CHECK(PROBE(SYS_kill, getpid(), SIGUSR1) == 0);
}
