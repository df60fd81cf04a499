/* A small tracer, and what it traces. It expects no stop that a native tracee lacks. */
#include "check.h"
#include <elf.h>
#include <sys/ptrace.h>

static int next_stop(pid_t child, int request, int signal)
{
	int status;

	CHECK(ptrace(request, child, 0, signal) == 0 && waitpid(child, &status, 0) == child);
	return status;
}

static pid_t start(void (*body)(void), int options)
{
	int status;
	pid_t child = fork();

	if (child == 0) {
		CHECK(ptrace(PTRACE_TRACEME, 0, 0, 0) == 0 && kill(getpid(), SIGSTOP) == 0);
		body();
		_exit(0);
	}
	CHECK(waitpid(child, &status, 0) == child && status == W_STOPCODE(SIGSTOP));
	CHECK(ptrace(PTRACE_SETOPTIONS, child, 0, options | PTRACE_O_EXITKILL) == 0);
	return child;
}

static void ignore(int number, siginfo_t *info, void *context)
{
}

/* Under detox a handler's return is a trap, and the bad pointer a fault. */
static void trap_and_fault(void)
{
	handle(SIGUSR1, ignore, 0);
	CHECK(raise(SIGUSR1) == 0);
	CHECK_FAILS(syscall(SYS_openat, AT_FDCWD, BAD_POINTER, O_RDONLY), EFAULT);
	check_policy();
}

CASE(only_the_programs_signals_stop_it)
{
	pid_t child = start(trap_and_fault, 0);

	CHECK(next_stop(child, PTRACE_CONT, 0) == W_STOPCODE(SIGUSR1));
	CHECK(next_stop(child, PTRACE_CONT, SIGUSR1) == 0);
}

static void send_sigsys_and_crash(void)
{
	raise(SIGSYS);
	*(volatile char *)BAD_POINTER = 0;
}

CASE(its_own_sigsys_and_fault_are_reported)
{
	pid_t child = start(send_sigsys_and_crash, 0);

	CHECK(next_stop(child, PTRACE_CONT, 0) == W_STOPCODE(SIGSYS));
	CHECK(next_stop(child, PTRACE_CONT, 0) == W_STOPCODE(SIGSEGV));
}

CASE(then_trap_and_fault)
{
	trap_and_fault();
}

static void exec_next(void)
{
	exec_case("then_trap_and_fault");
}

/* The same program is loaded again, so its entry has the same code. */
static bool has_our_entry(pid_t child)
{
	extern char _start[];
	char path[64];
	Elf64_auxv_t entry;

	snprintf(path, sizeof path, "/proc/%d/auxv", child);
	for (int file = open(path, O_RDONLY); read(file, &entry, sizeof entry) == sizeof entry;)
		if (entry.a_type == AT_ENTRY)
			return ptrace(PTRACE_PEEKTEXT, child, entry.a_un.a_val, 0) == *(long *)_start;
	return false;
}

CASE(the_exec_event_finds_the_program_loaded)
{
	pid_t child = start(exec_next, PTRACE_O_TRACEEXEC);
	unsigned long former;
	siginfo_t info;

	CHECK(ptrace(PTRACE_CONT, child, 0, 0) == 0);
	for (int flags = WNOWAIT, i = 0; i < 2; i++, flags = 0) {
		CHECK(waitid(P_PID, child, &info, WSTOPPED | flags) == 0 && info.si_code == CLD_TRAPPED);
		CHECK(info.si_status == (SIGTRAP | PTRACE_EVENT_EXEC << 8));
	}
	CHECK(ptrace(PTRACE_GETEVENTMSG, child, 0, &former) == 0 && former == child && has_our_entry(child));
	CHECK(next_stop(child, PTRACE_CONT, 0) == W_STOPCODE(SIGUSR1));
	CHECK(next_stop(child, PTRACE_CONT, SIGUSR1) == 0);
}

CASE(a_vfork_child_asks_to_be_traced)
{
	int status;
	pid_t child = vfork();

	if (child == 0) {
		CHECK(ptrace(PTRACE_TRACEME, 0, 0, 0) == 0);
		exec_next();
	}
	CHECK(waitpid(child, &status, 0) == child && status == W_STOPCODE(SIGTRAP) && has_our_entry(child));
	CHECK(next_stop(child, PTRACE_CONT, 0) == W_STOPCODE(SIGUSR1));
	CHECK(next_stop(child, PTRACE_CONT, SIGUSR1) == 0);
}

static void yield_thrice(void)
{
	for (int i = 0; i < 3; i++)
		sched_yield();
}

CASE(each_call_stops_it_twice)
{
	pid_t child = start(yield_thrice, PTRACE_O_TRACESYSGOOD);
	struct __ptrace_syscall_info call;
	int yields = 0;

	while (next_stop(child, PTRACE_SYSCALL, 0) == W_STOPCODE(SIGTRAP | 0x80)) {
		CHECK(ptrace(PTRACE_GET_SYSCALL_INFO, child, sizeof call, &call) > 0);
		if (call.op != PTRACE_SYSCALL_INFO_ENTRY || call.entry.nr != SYS_sched_yield)
			continue;
		CHECK(next_stop(child, PTRACE_SYSCALL, 0) == W_STOPCODE(SIGTRAP | 0x80));
		CHECK(ptrace(PTRACE_GET_SYSCALL_INFO, child, sizeof call, &call) > 0);
		CHECK(call.op == PTRACE_SYSCALL_INFO_EXIT && call.exit.rval == 0);
		yields++;
	}
	CHECK(yields == 3);
}

static volatile long progress;

static void call_between_marks(void)
{
	check_policy();
	progress = 1;
	trap_and_fault();
}

/* Every step ends in the program's code, and none is left over afterwards. */
CASE(then_step)
{
	pid_t child = start(call_between_marks, 0);
	struct __ptrace_syscall_info call;

	while (!ptrace(PTRACE_PEEKDATA, child, &progress, 0)) {
		CHECK(next_stop(child, PTRACE_SINGLESTEP, 0) == W_STOPCODE(SIGTRAP));
		CHECK(ptrace(PTRACE_GET_SYSCALL_INFO, child, sizeof call, &call) > 0);
		errno = 0;
		ptrace(PTRACE_PEEKTEXT, child, call.instruction_pointer, 0);
		CHECK(errno == 0);
	}
	CHECK(next_stop(child, PTRACE_CONT, 0) == W_STOPCODE(SIGUSR1));
	CHECK(next_stop(child, PTRACE_CONT, SIGUSR1) == 0);
}

CASE(then_emulate)
{
	puts(ptrace(31 /* PTRACE_SYSEMU */, start(yield_thrice, 0), 0, 0) ? strerror(errno) : "emulating");
}
