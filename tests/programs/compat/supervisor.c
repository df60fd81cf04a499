/* A program's own filter hands calls to a supervisor, by SECCOMP_RET_USER_NOTIF or SECCOMP_RET_TRACE. */
#include "check.h"
#include "filter.h"
#include <sys/ioctl.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

#define CONTINUE 1 /* as an answer; any other is the call's result */

static int listener;
static volatile int answer = CONTINUE, heard, handled;
static volatile uint64_t first_argument;
static const char *expected_path;

static void *supervise(void *unused)
{
	for (;;) {
		struct seccomp_notif request = {0};

		if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &request) < 0)
			continue;
		if (expected_path) {
			char path[64] = "";
			struct iovec local = {path, strlen(expected_path) + 1};
			struct iovec remote = {(void *)request.data.args[request.data.nr == SYS_execveat],
			                       local.iov_len};

			CHECK(process_vm_readv(request.pid, &local, 1, &remote, 1, 0) > 0);
			CHECK(strcmp(path, expected_path) == 0);
		}
		first_argument = request.data.args[0];
		heard++;

		struct seccomp_notif_resp response = {.id = request.id, .error = answer == CONTINUE ? 0 : answer};

		response.flags = answer == CONTINUE ? SECCOMP_USER_NOTIF_FLAG_CONTINUE : 0;
		CHECK(ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &response) == 0);
	}
	return unused;
}

static void notify_of(int number)
{
	/* The C library sets its own actions when the first thread starts. */
	join(start_thread((void *(*)(void *))sched_yield, NULL));
	listener = filter_one_call(number, SECCOMP_RET_USER_NOTIF, SECCOMP_FILTER_FLAG_NEW_LISTENER);
	CHECK(listener >= 0);
	start_thread(supervise, NULL);
}

CASE(then_exit_42)
{
	check_policy();
	CHECK(!getenv("="));
	_exit(42);
}

static int exec_number;

/* Exits with 42 from the new program, or with the exec's errno. */
static void exec_self(void)
{
	char *words[] = {arguments[0], "then_exit_42", NULL};

	if (exec_number == SYS_execve)
		syscall(SYS_execve, "./self", words, environ);
	else
		syscall(SYS_execveat, AT_FDCWD, "./self", words, environ, 0);
	_exit(errno);
}

static void supervise_exec(int number)
{
	CHECK(symlink(arguments[0], "self") == 0);
	expected_path = "./self";
	notify_of(exec_number = number);
	CHECK(status_of(exec_self) == 42 && heard == 1);
	answer = -EFAULT;
	CHECK(status_of(exec_self) == EFAULT && heard == 2);
}

CASE(execve_is_continued_or_refused)
{
	supervise_exec(SYS_execve);
}

CASE(execveat_is_continued_or_refused)
{
	supervise_exec(SYS_execveat);
}

static void count_signal(int number, siginfo_t *info, void *context)
{
	handled++;
}

CASE(sigaction_is_continued_refused_or_faked)
{
	struct sigaction ignore = {.sa_handler = SIG_IGN}, old;

	notify_of(SYS_rt_sigaction);
	handle(SIGUSR1, count_signal, 0);
	CHECK(heard == 1 && first_argument == SIGUSR1);
	answer = -EINVAL;
	CHECK_FAILS(sigaction(SIGUSR1, &ignore, NULL), EINVAL);
	answer = 0;
	CHECK(sigaction(SIGUSR1, &ignore, NULL) == 0 && raise(SIGUSR1) == 0 && handled == 1);
	answer = CONTINUE;
	CHECK(sigaction(SIGUSR1, &ignore, &old) == 0 && old.sa_sigaction == count_signal);
	CHECK(raise(SIGUSR1) == 0 && handled == 1 && heard == 4);
	handle(SIGSYS, count_signal, 0);
	check_policy();
	CHECK(handled == 1 && heard == 5);
}

CASE(sigaltstack_is_continued_refused_or_faked)
{
	static char room[1 << 16];
	stack_t stack = {.ss_sp = room, .ss_size = sizeof room}, none = {.ss_flags = SS_DISABLE}, old;

	notify_of(SYS_sigaltstack);
	CHECK(sigaltstack(&stack, NULL) == 0);
	answer = -EPERM;
	CHECK_FAILS(sigaltstack(&none, NULL), EPERM);
	answer = 0;
	CHECK(sigaltstack(&none, NULL) == 0);
	answer = CONTINUE;
	CHECK(sigaltstack(NULL, &old) == 0 && old.ss_sp == room && heard == 4);
}

CASE(sigpending_is_continued_or_refused)
{
	sigset_t none;

	notify_of(SYS_rt_sigpending);
	CHECK(sigpending(&none) == 0 && heard == 1);
	answer = -EDOM;
	CHECK_FAILS(sigpending(&none), EDOM);
}

/* Three exceptions that the manual lists. */
CASE(the_exec_of_a_missing_file_is_not_shown)
{
	notify_of(SYS_execve);
	CHECK_FAILS(execl("missing", "missing", NULL), ENOENT);
	CHECK(heard == !confined);
}

CASE(a_filter_that_reads_the_instruction_pointer_has_no_supervisor)
{
	struct sock_filter code[] = {
	        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, instruction_pointer)),
	        RETURN(SECCOMP_RET_ALLOW),
	};

	notify_of(SYS_getpgid);
	CHECK(install_filter(code, COUNT(code), 0) == 0);
	CHECK(confined ? getpgid(0) == -1 && errno == ENOSYS : getpgid(0) >= 0);
	CHECK(heard == !confined);
}

CASE(sigreturn_is_not_shown)
{
	notify_of(SYS_rt_sigreturn);
	handle(SIGUSR1, count_signal, 0);
	CHECK(raise(SIGUSR1) == 0 && handled == 1 && heard == !confined);
}

CASE(without_a_supervisor_calls_get_enosys)
{
	CHECK(filter_one_call(SYS_execve, SECCOMP_RET_TRACE, 0) == 0);
	CHECK(filter_one_call(SYS_rt_sigaction, SECCOMP_RET_TRACE, 0) == 0);
	CHECK(filter_one_call(SYS_sigaltstack, SECCOMP_RET_USER_NOTIF, 0) == 0);
	CHECK_FAILS(execl("/bin/false", "false", NULL), ENOSYS);
	CHECK_FAILS(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = SIG_IGN}, NULL), ENOSYS);
	CHECK_FAILS(sigaltstack(NULL, &(stack_t){0}), ENOSYS);
}

CASE(a_tracer_hears_of_sigaction_and_exec)
{
	unsigned long mark, marks = 0;
	int status;
	pid_t child = fork();

	if (child == 0) {
		CHECK(ptrace(PTRACE_TRACEME, 0, 0, 0) == 0 && raise(SIGSTOP) == 0);
		CHECK(filter_one_call(SYS_rt_sigaction, SECCOMP_RET_TRACE | 1, 0) == 0);
		CHECK(filter_one_call(SYS_execve, SECCOMP_RET_TRACE | 2, 0) == 0);
		handle(SIGUSR1, count_signal, 0);
		exec_case("then_exit_42");
	}
	CHECK(waitpid(child, &status, 0) == child);
	CHECK(ptrace(PTRACE_SETOPTIONS, child, 0, PTRACE_O_TRACESECCOMP) == 0);
	while (ptrace(PTRACE_CONT, child, 0, 0) == 0 && waitpid(child, &status, 0) == child && WIFSTOPPED(status))
		if (status >> 16 == PTRACE_EVENT_SECCOMP && ptrace(PTRACE_GETEVENTMSG, child, 0, &mark) == 0)
			marks = 10 * marks + mark;
	CHECK(WIFEXITED(status) && WEXITSTATUS(status) == 42 && marks == 12);
}
