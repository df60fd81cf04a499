/* A handler sees, and may edit, the context that the program would have had natively. */
#include "compat/check.h"
#include "compat/filter.h"
#include "cpu.h"
#include <dlfcn.h>
#include <execinfo.h>

static struct call_notes notes;
static volatile int handled;
static int ends[2];
static ucontext_t seen;

/* The fourth argument is a signal set's size, for the calls that take one. */
__attribute__((noinline)) static long call(long number, long first, long second, long third)
{
	return noted_call(&notes, number, first, second, third, sizeof(uint64_t));
}

static void record(int number, siginfo_t *info, void *context)
{
	seen.uc_mcontext = ((ucontext_t *)context)->uc_mcontext;
	handled++;
}

static void expect(uintptr_t place, long first)
{
	CHECK(handled == 1 && CONTEXT_PC(&seen) == place && CONTEXT_SP(&seen) == notes.stack_pointer);
	CHECK(CONTEXT_FOURTH(&seen) == sizeof(uint64_t));
	CHECK(CONTEXT_FIRST(&seen) == first || (place == notes.end && &CONTEXT_FIRST(&seen) == &CONTEXT_RESULT(&seen)));
}

static void expect_before(long number, long first)
{
	expect(notes.end - CALL_SIZE, first);
	CHECK(CONTEXT_NUMBER(&seen) == number);
}

static void expect_after(long result, long first)
{
	expect(notes.end, first);
	CHECK(CONTEXT_RESULT(&seen) == result);
}

static void signal_once_asleep(void)
{
	pid_t parent = getpid(), child = fork();
	if (child == 0) {
		wait_until_asleep(parent);
		_exit(kill(parent, SIGUSR1));
	}
}

CASE(on_the_way_out)
{
	handle(SIGUSR1, record, 0);
	CHECK(call(SYS_kill, getpid(), SIGUSR1, 0) == 0);
	expect_after(0, getpid());
}

CASE(on_being_unblocked)
{
	uint64_t none = 0;
	handle(SIGUSR1, record, 0);
	mask(SIG_BLOCK, SIGUSR1);
	raise(SIGUSR1);
	CHECK(call(SYS_rt_sigprocmask, SIG_SETMASK, (long)&none, 0) == 0);
	expect_after(0, SIG_SETMASK);
}

CASE(in_an_interrupted_read)
{
	char byte;
	CHECK(pipe(ends) == 0);
	handle(SIGUSR1, record, 0);
	signal_once_asleep();
	CHECK(call(SYS_read, ends[0], (long)&byte, 1) == -EINTR);
	expect_after(-EINTR, ends[0]);
}

static void record_and_release(int number, siginfo_t *info, void *context)
{
	record(number, info, context);
	CHECK(write(open("fifo", O_RDWR), "x", 1) == 1);
}

CASE(in_a_read_that_will_restart)
{
	char byte;
	CHECK(mkfifo("fifo", 0600) == 0);
	int fifo = open("fifo", O_RDWR);
	handle(SIGUSR1, record_and_release, SA_RESTART);
	signal_once_asleep();
	CHECK(call(SYS_read, fifo, (long)&byte, 1) == 1);
	expect_before(SYS_read, fifo);
}

CASE(in_a_checked_open_that_will_restart)
{
	static const char path[] = "fifo";
	CHECK(mkfifo(path, 0600) == 0);
	handle(SIGUSR1, record_and_release, SA_RESTART);
	signal_once_asleep();
	CHECK(call(SYS_openat, AT_FDCWD, (long)path, O_RDONLY) >= 0);
	expect_before(SYS_openat, AT_FDCWD);
}

static void skip_the_call(int number, siginfo_t *info, void *context)
{
	CONTEXT_PC(context) = notes.end;
	CONTEXT_RESULT(context) = 77;
}

CASE(edited_to_skip_a_restart)
{
	char byte;
	CHECK(pipe(ends) == 0);
	handle(SIGUSR1, skip_the_call, SA_RESTART);
	signal_once_asleep();
	CHECK(call(SYS_read, ends[0], (long)&byte, 1) == 77);
}

static void change_the_call(int number, siginfo_t *info, void *context)
{
	CONTEXT_NUMBER(context) = SYS_getppid;
}

CASE(edited_to_restart_as_another_call)
{
	char byte;
	CHECK(pipe(ends) == 0);
	handle(SIGUSR1, change_the_call, SA_RESTART);
	signal_once_asleep();
	check_parent(call(SYS_read, ends[0], (long)&byte, 1));
}

static void step_over(int number, siginfo_t *info, void *context)
{
	CHECK(info->si_addr == (void *)CONTEXT_PC(context));
	CONTEXT_PC(context) += ILLEGAL_SIZE;
	CONTEXT_VECTOR(context) = 99;
}

CASE(edited_vector_register)
{
	handle(SIGILL, step_over, 0);
	CHECK(vector_after_illegal_instruction() == 99);
}

CASE(edited_to_answer_a_call_that_its_own_filter_trapped)
{
	handle(SIGSYS, record, 0);
	CHECK(filter_one_call(SYS_uname, SECCOMP_RET_TRAP, 0) == 0);
	call(SYS_uname, 5, 0, 0);
	expect(notes.end, 5);
	CHECK(CONTEXT_NUMBER(&seen) == SYS_uname && CONTEXT_FIRST(&seen) == 5);
	handle(SIGSYS, skip_the_call, 0);
	CHECK(call(SYS_uname, 5, 0, 0) == 77);
}

static void *outermost;
const void *_Unwind_Find_FDE(void *address, void *bases);

static void sample(int number, siginfo_t *info, void *context)
{
	Dl_info place;
	void *frames[32];
	CHECK(dladdr((void *)CONTEXT_PC(context), &place));
	CHECK((uintptr_t)((char *)arguments - (char *)CONTEXT_SP(context)) < 65536);
	/* Only on x86-64 does the linker describe the PLT. */
	if (!_Unwind_Find_FDE((void *)CONTEXT_PC(context), frames))
		return;
	int depth = backtrace(frames, COUNT(frames));
	CHECK(depth > 3 && frames[2] == (void *)CONTEXT_PC(context) && frames[depth - 1] == outermost);
	handled++;
}

/* As a profiler does: every sample is in the program's code, on its stack, and unwinds to the top. */
CASE(sampled_at_any_moment)
{
	void *frames[32];
	outermost = frames[backtrace(frames, COUNT(frames)) - 1];
	check_policy();
	handle(SIGALRM, sample, 0);
	tick_every(200);
	while (handled < 2000 / SLOWDOWN) {
		for (int i = 0; i < 200; i++)
			check_parent(getppid());
		CHECK(read(0, NULL, 0) == 0);
		check_policy();
	}
	tick_every(0);
}
