/* A call changes the register of its result and nothing else, whatever the policy makes of it. */
#include "registers.h"
#include "compat/check.h"
#include "cpu.h"
#include <stddef.h>

struct state {
	uint64_t x[32], flags, float_control, below[2], vectors[64];
} __attribute__((aligned(16))) before, after;
_Static_assert(offsetof(struct state, flags) == STATE_FLAGS && offsetof(struct state, vectors) == STATE_VECTORS,
               "registers.S disagrees with struct state");

/* Each loads `before`, makes its calls and stores `after`. It first puts what it cannot choose into `before`. */
void any_number(void), loading_getppid(void), spin(void);
extern char spin_start[], spin_end[];
/* Fills the longest vectors that the CPU has, and waits until *flag is set. How many registers have changed by then. */
long wait_with_long_vectors(volatile int *flag, int bytes);
long call_on_stack(void *stack_pointer, long number, long first, long second);

static ucontext_t places;
#define INDEX(name) (((char *)&CONTEXT_##name(&places) - (char *)CONTEXT_REGISTERS(&places)) / 8)

static void scramble(void)
{
	for (size_t i = 0; i < sizeof before; i++)
		((uint8_t *)&before)[i] = rand();
	after = before;
}

static long probe(long number, const uint64_t *values, size_t count)
{
	for (int round = 0; round < 4; round++) {
		scramble();
		memcpy(&before.x[INDEX(FIRST)], values, count * sizeof *values);
		before.x[INDEX(NUMBER)] = number;
		(number == SYS_getppid && round % 2 ? loading_getppid : any_number)();
		before.x[INDEX(RESULT)] = after.x[INDEX(RESULT)];
		if (number == SYS_kill) /* the signal frame goes there */
			memcpy(before.below, after.below, sizeof before.below);
		CHECK(memcmp(&before, &after, sizeof before) == 0);
		if (number == SYS_clone)
			break;
	}
	return after.x[INDEX(RESULT)];
}

#include "compat/register_cases.h"

/* The test has a regular expression for this one. */
CASE(match_a_regular_expression)
{
	CHECK(PROBE(SYS_unlinkat, AT_FDCWD, (uintptr_t) "/no-such-folder-123", AT_REMOVEDIR) ==
	      (confined ? -EDOM : -ENOENT));
}

CASE(paths)
{
	CHECK(PROBE(SYS_openat, AT_FDCWD, (uintptr_t) "/usr/bin/../../dev/null", O_RDONLY) > 0);
	CHECK(PROBE(SYS_faccessat, AT_FDCWD, (uintptr_t)refused_file, R_OK) == (confined ? -EACCES : 0));
	CHECK(PROBE(SYS_faccessat, AT_FDCWD, (uintptr_t)BAD_POINTER, R_OK) == -EFAULT);
}

CASE(both_sides_of_a_fork)
{
	long child = PROBE(SYS_clone, SIGCHLD, 0);
	if (child == 0)
		_exit(0);
	CHECK(wait_for(child) == 0);
}

static volatile int ticks, done;

static void inspect(int number, siginfo_t *info, void *context)
{
#define NUMBER_OF(load, less) numbers[count++] = (load) - (less)
	long numbers[4], count = 0;
	SPIN_CALLS(NUMBER_OF)
	uintptr_t offset = CONTEXT_PC(context) - (uintptr_t)spin_start;

	if (offset >= (uintptr_t)(spin_end - spin_start)) {
		/* Natively a thread is never anywhere else, once it has entered the loop. */
		CHECK(!ticks || done);
		return;
	}
	for (long i = 0; i < 32; i++)
		if (i != INDEX(FIRST) && i != INDEX(NUMBER) && i != INDEX(PC))
			CHECK(((uint64_t *)CONTEXT_REGISTERS(context))[i] == before.x[i]);
	if (offset % 16 == 12)
		CHECK(CONTEXT_FIRST(context) == SPIN_ARGUMENT && (long)CONTEXT_NUMBER(context) == numbers[offset / 16]);
	if (offset == 16 || offset == 32)
		check_parent(CONTEXT_RESULT(context));
	if (offset == 48 || offset == 64)
		CHECK((long)CONTEXT_RESULT(context) == (offset == 48 ? getpid() : -EINVAL));
	if (++ticks == 3000) {
		CONTEXT_PC(context) = (uintptr_t)spin_end;
		done = true;
	} else {
		/* One at a time, so that the loop gets on however slow the machine is. */
		CHECK(setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 300 + rand() % 1000}, NULL) == 0);
	}
}

/* The loop has a folded constant, one that the fast lane gives, a forwarded call, and one for the slow lane. */
CASE(a_signal_anywhere_finds_the_native_registers)
{
	scramble();
	handle(SIGALRM, inspect, 0);
	tick_every(20000);
	spin();
	before.x[INDEX(FIRST)] = after.x[INDEX(FIRST)];
	before.x[INDEX(NUMBER)] = after.x[INDEX(NUMBER)];
	memcpy(before.below, after.below, sizeof before.below); /* signal frames go there */
	CHECK(memcmp(&before, &after, sizeof before) == 0);
}

static void use_long_vectors(int number, siginfo_t *info, void *context)
{
	wait_with_long_vectors(&(int){1}, 0);
	check_policy();
	done = ++ticks >= 5;
}

/* With 256 bytes, SVE's state no longer fits in the ucontext. */
CASE(long_vectors_survive_a_handler)
{
	handle(SIGALRM, use_long_vectors, 0);
	for (int bytes = 32; bytes <= 256; bytes *= 8) {
		ticks = done = 0;
		tick_every(20000);
		printf("%ld ", wait_with_long_vectors(&done, bytes));
		tick_every(0);
	}
}

CASE(without_a_usable_stack)
{
	long page = sysconf(_SC_PAGESIZE);
	char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	CHECK(mprotect(pages, page, PROT_READ) == 0);
	/* Every depth at which the writable part can end, and pointers that are not aligned. */
	for (int room = 0; room <= 96; room += 4) {
		check_parent(call_on_stack(pages + page + room, SYS_getppid, 0, 0));
		CHECK(call_on_stack(pages + page + room, SYS_getpid, 0, 0) == getpid());
		CHECK(call_on_stack(pages + page + room, SYS_sigaltstack, 0, 0) == 0);
	}
	check_parent(call_on_stack(NULL, SYS_getppid, 0, 0));
	CHECK(call_on_stack(pages + 2 * page, SYS_munmap, (long)pages, 2 * page) == 0);
}
