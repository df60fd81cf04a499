/* A call changes rax, rcx and r11 as the instruction does, and nothing else, whatever the policy makes of it. */
#include "registers.h"
#include "compat/check.h"
#include <cpuid.h>
#include <stddef.h>

#define ARITHMETIC_AND_DIRECTION_FLAGS 0xcd5
#define FIXED_FLAGS 0x202
#define XSAVE_MXCSR 24
#define XSAVE_XMM 160
#define XSAVE_IN_USE 512

struct state {
	uint64_t arguments[6], others[6], rcx, r11, rax, flags;
	uint8_t red_zone[128], vectors[4096];
} __attribute__((aligned(64))) before, after;
_Static_assert(offsetof(struct state, flags) == STATE_FLAGS && offsetof(struct state, vectors) == STATE_VECTORS,
               "registers.S disagrees with struct state");

uint8_t callers_vectors[4096] __attribute__((aligned(64)));
void after_relative_load(void), after_long_nop(void), after_short_move(void);
extern char after_relative_load_resume[], after_long_nop_resume[], after_short_move_resume[];

static void scramble(void *start, size_t size)
{
	for (size_t i = 0; i < size; i++)
		((uint8_t *)start)[i] = rand();
}

static void scramble_vectors(uint8_t *image)
{
	uint32_t enabled, high;
	__asm__("xgetbv" : "=a"(enabled), "=d"(high) : "c"(0));
	enabled &= VECTOR_COMPONENTS;
	*(uint16_t *)image = 0x0f7f;                 /* x87: round to zero */
	*(uint32_t *)(image + XSAVE_MXCSR) = 0xffa5; /* likewise, flush to zero, and some sticky flags */
	*(uint64_t *)(image + XSAVE_IN_USE) = enabled;
	scramble(image + XSAVE_XMM, 256);
	for (unsigned component = 2, size, offset, unused; component < 8; component++)
		if (enabled >> component & 1) {
			__cpuid_count(0xd, component, size, offset, unused, unused);
			scramble(image + offset, size);
		}
}

static void probe_site(void (*site)(void), char *resume, long number, const uint64_t *values, size_t count, bool set)
{
	memset(&before, 0, sizeof before);
	memset(&after, 0, sizeof after);
	scramble(&before, STATE_VECTORS);
	scramble_vectors(before.vectors);
	memcpy(before.arguments, values, count * sizeof *values);
	before.rax = number;
	before.flags = FIXED_FLAGS | (set ? ARITHMETIC_AND_DIRECTION_FLAGS : 0);
	site();
	CHECK(memcmp(&before, &after, offsetof(struct state, rcx)) == 0);
	CHECK(after.flags == before.flags);
	CHECK(memcmp(before.red_zone, after.red_zone, sizeof after.red_zone) == 0);
	CHECK(memcmp(before.vectors, after.vectors, sizeof after.vectors) == 0);
	CHECK(after.rcx == (uintptr_t)resume);
	/* The ABI promises nothing of r11, and a call that the fast lane answers itself leaves its result there. */
	CHECK(after.r11 == before.flags || (confined && after.r11 == after.rax));
}

static long probe(long number, const uint64_t *values, size_t count)
{
	for (int set = 0; set < 2; set++) {
		probe_site(after_relative_load, after_relative_load_resume, number, values, count, set);
		probe_site(after_long_nop, after_long_nop_resume, number, values, count, set);
		probe_site(after_short_move, after_short_move_resume, number, values, count, set);
	}
	return after.rax;
}

#define CHECK_STATE_IN_SIGNAL_HANDLER()                                                                                \
	CHECK(__builtin_ia32_stmxcsr() == 0x1f80 && !(__builtin_ia32_readeflags_u64() & 0x400))

#include "compat/register_cases.h"

/* The test has a regular expression for this one. */
CASE(match_a_regular_expression)
{
	CHECK(PROBE(SYS_rmdir, (uintptr_t) "/no-such-folder-123") == (confined ? -EDOM : -ENOENT));
}

CASE(allow_a_path)
{
	CHECK(PROBE(SYS_open, (uintptr_t) "/usr/bin/../../dev/null", O_RDONLY) > 0);
}

CASE(refuse_a_path)
{
	CHECK(PROBE(SYS_access, (uintptr_t)refused_file, R_OK) == (confined ? -EACCES : 0));
}

CASE(bad_pointer)
{
	CHECK(PROBE(SYS_access, (uintptr_t)BAD_POINTER, R_OK) == -EFAULT);
}

CASE(change_the_mask)
{
	uint64_t set = 1UL << (SIGUSR2 - 1);
	CHECK(PROBE(SYS_rt_sigprocmask, SIG_BLOCK, (uintptr_t)&set, 0, 8) == 0 && is_blocked(SIGUSR2));
}

static volatile int ticks;

static void tick(int number, siginfo_t *info, void *context)
{
	check_policy();
	ticks++;
}

CASE(under_a_fast_timer)
{
	handle(SIGALRM, tick, 0);
	tick_every(100);
	while (ticks < 3000) {
		allow();
		fake();
		refuse_a_path();
	}
}

CASE(both_sides_of_a_fork)
{
	probe_site(after_long_nop, after_long_nop_resume, SYS_fork, &(uint64_t){0}, 1, true);
	if (after.rax == 0)
		_exit(0);
	CHECK(wait_for(after.rax) == 0);
}
