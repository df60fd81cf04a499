/* A handler sees, and may edit, the context that the program would have had natively. */
#include "compat/check.h"
#include "compat/filter.h"
#include <dlfcn.h>
#include <execinfo.h>
#include <ucontext.h>

#define REGISTER(context, name) (((ucontext_t *)(context))->uc_mcontext.gregs[REG_##name])
#define MARK 0x1122334455667788

static greg_t site_end, stack_pointer;
static volatile int handled;
static int ends[2];

/* Notes where its system call instruction ends, and the stack pointer there. */
__attribute__((noinline)) static long call(long number, long first, long second, long third)
{
	register long fourth __asm__("r10") = sizeof(uint64_t); /* a signal set's size, for the calls that take one */
	__asm__ volatile("mov %%rsp, %2\n lea 1f(%%rip), %%rcx\n mov %%rcx, %1\n syscall\n 1:"
	                 : "+a"(number), "=m"(site_end), "=m"(stack_pointer)
	                 : "D"(first), "S"(second), "d"(third), "r"(fourth), "b"(MARK)
	                 : "rcx", "r11", "memory");
	return number;
}

static gregset_t seen;

static void record(int number, siginfo_t *info, void *context)
{
	memcpy(seen, ((ucontext_t *)context)->uc_mcontext.gregs, sizeof seen);
	handled++;
}

static void expect(greg_t place, greg_t rax, greg_t rdi)
{
	CHECK(handled == 1 && seen[REG_RIP] == place && seen[REG_RSP] == stack_pointer);
	CHECK(seen[REG_RAX] == rax && seen[REG_RDI] == rdi && seen[REG_RBX] == MARK);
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
	expect(site_end, 0, getpid());
}

CASE(on_being_unblocked)
{
	uint64_t none = 0;
	handle(SIGUSR1, record, 0);
	mask(SIG_BLOCK, SIGUSR1);
	raise(SIGUSR1);
	CHECK(call(SYS_rt_sigprocmask, SIG_SETMASK, (long)&none, 0) == 0);
	expect(site_end, 0, SIG_SETMASK);
}

CASE(in_an_interrupted_read)
{
	char byte;
	CHECK(pipe(ends) == 0);
	handle(SIGUSR1, record, 0);
	signal_once_asleep();
	CHECK(call(SYS_read, ends[0], (long)&byte, 1) == -EINTR);
	expect(site_end, -EINTR, ends[0]);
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
	expect(site_end - 2, SYS_read, fifo);
}

CASE(in_a_checked_open_that_will_restart)
{
	static const char path[] = "fifo";
	CHECK(mkfifo(path, 0600) == 0);
	handle(SIGUSR1, record_and_release, SA_RESTART);
	signal_once_asleep();
	CHECK(call(SYS_open, (long)path, O_RDONLY, 0) >= 0);
	expect(site_end - 2, SYS_open, (greg_t)path);
}

static void skip_the_call(int number, siginfo_t *info, void *context)
{
	REGISTER(context, RIP) = site_end;
	REGISTER(context, RAX) = 77;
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
	REGISTER(context, RAX) = SYS_getppid;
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
	CHECK(info->si_addr == (void *)REGISTER(context, RIP));
	REGISTER(context, RIP) += 2;
	((ucontext_t *)context)->uc_mcontext.fpregs->_xmm[5].element[0] = 99;
}

CASE(edited_vector_register)
{
	int value;
	handle(SIGILL, step_over, 0);
	__asm__ volatile("pxor %%xmm5, %%xmm5\n ud2\n movd %%xmm5, %0" : "=r"(value) : : "xmm5");
	CHECK(value == 99);
}

CASE(edited_to_answer_a_call_that_its_own_filter_trapped)
{
	handle(SIGSYS, record, 0);
	CHECK(filter_one_call(SYS_uname, SECCOMP_RET_TRAP, 0) == 0);
	call(SYS_uname, 5, 0, 0);
	expect(site_end, SYS_uname, 5);
	handle(SIGSYS, skip_the_call, 0);
	CHECK(call(SYS_uname, 5, 0, 0) == 77);
}

static void *outermost;

static void sample(int number, siginfo_t *info, void *context)
{
	Dl_info place;
	void *frames[32];
	CHECK(dladdr((void *)REGISTER(context, RIP), &place));
	CHECK((uintptr_t)((char *)arguments - (char *)REGISTER(context, RSP)) < 65536);
	int depth = backtrace(frames, COUNT(frames));
	CHECK(depth > 3 && frames[2] == (void *)REGISTER(context, RIP) && frames[depth - 1] == outermost);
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
	while (handled < 2000) {
		for (int i = 0; i < 200; i++)
			check_parent(getppid());
		CHECK(read(0, NULL, 0) == 0);
		check_policy();
	}
	tick_every(0);
}
