/* The program's alternate signal stack, which the runtime emulates, and stacks that run out. */
#include "check.h"
#include <setjmp.h>
#include <ucontext.h>

#define AUTODISARM ((int)(1U << 31))

static char alternate[65536];
static char *volatile frames[2];
static sigjmp_buf escape;

static bool on_alternate(const void *address)
{
	return (uintptr_t)address - (uintptr_t)alternate < sizeof alternate;
}

static void use_alternate(int flags)
{
	CHECK(sigaltstack(&(stack_t){.ss_sp = alternate, .ss_size = sizeof alternate, .ss_flags = flags}, NULL) == 0);
}

static int current_flags(void)
{
	stack_t now;
	CHECK(sigaltstack(NULL, &now) == 0);
	return now.ss_flags;
}

static void note_frame(int number, siginfo_t *info, void *context)
{
	check_policy();
	frames[number == SIGUSR2] = __builtin_frame_address(0);
	CHECK(on_alternate(context) == on_alternate(__builtin_frame_address(0)));
	stack_t *saved = &((ucontext_t *)context)->uc_stack;
	printf("now %#x; saved %#x %d %zu\n", current_flags(), saved->ss_flags & ~SS_DISABLE, saved->ss_sp == alternate,
	       saved->ss_size);
}

CASE(none_at_first)
{
	stack_t now;
	CHECK(sigaltstack(NULL, &now) == 0 && now.ss_flags == SS_DISABLE && !now.ss_sp && !now.ss_size);
	handle(SIGUSR1, note_frame, SA_ONSTACK);
	raise(SIGUSR1);
	CHECK((uintptr_t)((char *)&now - frames[0]) < 32768);
}

CASE(used_only_on_request)
{
	use_alternate(0);
	handle(SIGUSR1, note_frame, SA_ONSTACK);
	handle(SIGUSR2, note_frame, 0);
	raise(SIGUSR1);
	raise(SIGUSR2);
	CHECK(on_alternate(frames[0]) && !on_alternate(frames[1]) && current_flags() == 0);
}

static void nest(int number, siginfo_t *info, void *context)
{
	note_frame(number, info, context);
	CHECK_FAILS(sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL), EPERM);
	raise(SIGUSR2);
}

CASE(nested_handlers_go_deeper)
{
	use_alternate(0);
	handle(SIGUSR1, nest, SA_ONSTACK);
	handle(SIGUSR2, note_frame, SA_ONSTACK);
	raise(SIGUSR1);
	CHECK(on_alternate(frames[0]) && on_alternate(frames[1]) && frames[1] < frames[0]);
}

CASE(autodisarm)
{
	use_alternate(AUTODISARM);
	handle(SIGUSR1, note_frame, SA_ONSTACK);
	raise(SIGUSR1);
	CHECK(on_alternate(frames[0]) && current_flags() == AUTODISARM);
}

CASE(bad_requests)
{
	CHECK_FAILS(syscall(SYS_sigaltstack, &(stack_t){.ss_sp = alternate, .ss_size = 100}, NULL), ENOMEM);
	CHECK_FAILS(sigaltstack(&(stack_t){.ss_sp = alternate, .ss_size = 65536, .ss_flags = 64}, NULL), EINVAL);
	CHECK(current_flags() == SS_DISABLE);
}

static void *expect_none(void *unused)
{
	CHECK(current_flags() == SS_DISABLE);
	return unused;
}

static void expect_one(void)
{
	CHECK(current_flags() == 0);
}

CASE(then_expect_none)
{
	expect_none(NULL);
}

CASE(kept_by_fork_but_not_by_threads_or_exec)
{
	use_alternate(0);
	CHECK(status_of(expect_one) == 0);
	join(start_thread(expect_none, NULL));
	exec_case("then_expect_none");
}

/* Makes calls all the way down, so that one of them meets the end of the stack. */
static int overflow(int depth)
{
	volatile char padding[200] = {1};
	check_parent(getppid());
	return depth < 0 ? 0 : overflow(depth + 1) + padding[0];
}

static void recover(int number, siginfo_t *info, void *context)
{
	CHECK(on_alternate(__builtin_frame_address(0)));
	check_policy();
	siglongjmp(escape, 1);
}

static void *overflow_twice(void *unused)
{
	use_alternate(0);
	handle(SIGSEGV, recover, SA_ONSTACK);
	for (volatile int i = 0; i < 2; i++)
		if (!sigsetjmp(escape, 1))
			overflow(0);
	CHECK(current_flags() == 0);
	return unused;
}

CASE(overflow_is_caught)
{
	overflow_twice(NULL);
	join(start_thread(overflow_twice, NULL));
}

static void overflow_unprepared(void)
{
	handle(SIGSEGV, recover, 0);
	overflow(0);
}

static void signal_onto_a_bad_stack(void)
{
	CHECK(sigaltstack(&(stack_t){.ss_sp = BAD_POINTER, .ss_size = 32768}, NULL) == 0);
	handle(SIGUSR1, note_frame, SA_ONSTACK);
	raise(SIGUSR1);
}

CASE(no_room_for_the_frame_kills)
{
	CHECK(status_of(overflow_unprepared) == -SIGSEGV);
	CHECK(status_of(signal_onto_a_bad_stack) == -SIGSEGV);
}

static void use_a_lot(int number, siginfo_t *info, void *context)
{
	volatile char large[2 << 20];
	for (size_t i = sizeof large; i > 0; i -= 4096)
		large[i - 1] = 1;
	check_policy();
}

CASE(handler_has_the_whole_stack)
{
	handle(SIGUSR1, use_a_lot, 0);
	CHECK(raise(SIGUSR1) == 0);
}

static void call_in_little_room(void)
{
	check_policy();
}

/* As a goroutine has: too little for a signal frame. What lies below must stay as it is. */
CASE(calls_fit_a_tiny_stack)
{
	static unsigned char memory[16384];
	ucontext_t outer, inner;
	check_policy(); /* lazy binding needs room of its own */
	memset(memory, 0xa5, sizeof memory);
	getcontext(&inner);
	inner.uc_stack = (stack_t){.ss_sp = memory + sizeof memory - 512, .ss_size = 512};
	inner.uc_link = &outer;
	makecontext(&inner, call_in_little_room, 0);
	CHECK(swapcontext(&outer, &inner) == 0);
	for (size_t i = 0; i < sizeof memory - 512; i++)
		CHECK(memory[i] == 0xa5);
}
