/* A program's own seccomp filter judges the program's calls, as it wrote them, and not the runtime's. */
#include "check.h"
#include "filter.h"
#include <dlfcn.h>

static volatile int trapped;

static void refuse(int number, uint32_t action)
{
	CHECK(filter_one_call(number, action, 0) == 0);
}

CASE(then_expect_no_uname)
{
	char name[512];
	CHECK_FAILS(syscall(SYS_uname, name), EDOM);
	check_policy();
}

static void *expect_no_uname(void *unused)
{
	then_expect_no_uname();
	return unused;
}

CASE(errno_holds_across_threads_fork_and_exec)
{
	refuse(SYS_uname, SECCOMP_RET_ERRNO | EDOM);
	then_expect_no_uname();
	join(start_thread(expect_no_uname, NULL));
	CHECK(status_of(then_expect_no_uname) == 0);
	exec_case("then_expect_no_uname");
}

CASE(then_expect_no_mkdir)
{
	CHECK_FAILS(syscall(SYS_mkdirat, AT_FDCWD, "made", 0700), EDOM);
	CHECK_FAILS(syscall(SYS_faccessat, AT_FDCWD, "/", F_OK), ERANGE);
}

CASE(errno_on_calls_that_the_runtime_makes_for_it)
{
	refuse(SYS_mkdirat, SECCOMP_RET_ERRNO | EDOM);
	refuse(SYS_faccessat, SECCOMP_RET_ERRNO | ERANGE);
	refuse(SYS_sigaltstack, SECCOMP_RET_ERRNO | EDOM);
	CHECK_FAILS(sigaltstack(NULL, &(stack_t){0}), EDOM);
	then_expect_no_mkdir();
	exec_case("then_expect_no_mkdir");
}

CASE(errno_on_exec)
{
	refuse(SYS_execve, SECCOMP_RET_ERRNO | EDOM);
	CHECK_FAILS(execl("/bin/false", "false", NULL), EDOM);
}

static void note_trap(int number, siginfo_t *info, void *context)
{
	Dl_info place;
	CHECK(info->si_code == 1 && info->si_errno == 42 && dladdr(info->si_call_addr, &place));
	CHECK(place.dli_sname && strcmp(place.dli_sname, "syscall") == 0);
	trapped = info->si_syscall;
	check_policy();
}

CASE(trap_reaches_its_handler)
{
	handle(SIGSYS, note_trap, 0);
	refuse(SYS_uname, SECCOMP_RET_TRAP | 42);
	refuse(SYS_mkdirat, SECCOMP_RET_TRAP | 42);
	syscall(SYS_uname, NULL);
	CHECK(trapped == SYS_uname);
	syscall(SYS_mkdirat, AT_FDCWD, "made", 0700);
	CHECK(trapped == SYS_mkdirat && access("made", F_OK) == -1);
}

static int fatal_number;
static uint32_t fatal_action;

static void make_the_fatal_call(void)
{
	refuse(fatal_number, fatal_action);
	syscall(fatal_number, AT_FDCWD, "made", 0700);
}

CASE(kill_and_unhandled_trap_end_the_process)
{
	static const uint32_t actions[] = {SECCOMP_RET_KILL_PROCESS, SECCOMP_RET_KILL_THREAD, SECCOMP_RET_TRAP};
	for (size_t i = 0; i < 2 * COUNT(actions); i++) {
		fatal_action = actions[i / 2];
		fatal_number = i % 2 ? SYS_mkdirat : SYS_uname;
		CHECK(status_of(make_the_fatal_call) == -SIGSYS && access("made", F_OK) == -1);
	}
}

static void *die_alone(void *unused)
{
	make_the_fatal_call();
	CHECK(!"the thread is killed");
}

CASE(kill_thread_spares_the_others)
{
	fatal_action = SECCOMP_RET_KILL_THREAD;
	fatal_number = SYS_mkdirat;
	join(start_thread(die_alone, NULL));
	CHECK(syscall(SYS_mkdirat, AT_FDCWD, "made", 0700) == 0);
}

static void ignore(int number, siginfo_t *info, void *context)
{
}

/* As sshd's: anything that it does not itself call is fatal. */
CASE(tight_allowlist)
{
	static const int allowed[] = {SYS_getppid, SYS_openat, SYS_close,        SYS_write,
	                              SYS_getpid,  SYS_kill,   SYS_rt_sigreturn, SYS_exit_group};
	struct sock_filter code[2 * COUNT(allowed) + 2] = {LOAD_NUMBER}, *next = code + 1;
	for (size_t i = 0; i < COUNT(allowed); i++) {
		*next++ = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, allowed[i], 0, 1);
		*next++ = (struct sock_filter)RETURN(SECCOMP_RET_ALLOW);
	}
	*next = (struct sock_filter)RETURN(SECCOMP_RET_KILL_PROCESS);
	handle(SIGUSR1, ignore, 0);
	CHECK(install_filter(code, COUNT(code), 0) == 0);
	check_policy();
	CHECK(open("/usr/bin/../../dev/null", O_RDONLY) == 3 && kill(getpid(), SIGUSR1) == 0);
}

CASE(arguments_are_the_programs)
{
	struct sock_filter code[] = {
	        LOAD_NUMBER,
	        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_openat, 0, 3),
	        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2])),
	        BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, O_WRONLY | O_PATH, 0, 1),
	        RETURN(SECCOMP_RET_ERRNO | EROFS),
	        RETURN(SECCOMP_RET_ALLOW),
	};
	CHECK(install_filter(code, COUNT(code), 0) == 0);
	CHECK_FAILS(open("/dev/null", O_WRONLY), EROFS);
	CHECK(open("/dev/null", O_RDONLY) == 3 && mkdir("made", 0700) == 0);
}

static void *wait_then_expect(void *barrier)
{
	pthread_barrier_wait(barrier);
	CHECK_FAILS(syscall(SYS_mkdirat, AT_FDCWD, "made", 0700), EDOM);
	return NULL;
}

CASE(tsync_reaches_running_threads)
{
	pthread_barrier_t barrier;
	pthread_barrier_init(&barrier, NULL, 2);
	pthread_t thread = start_thread(wait_then_expect, &barrier);
	CHECK(filter_one_call(SYS_mkdirat, SECCOMP_RET_ERRNO | EDOM, SECCOMP_FILTER_FLAG_TSYNC) == 0);
	pthread_barrier_wait(&barrier);
	join(thread);
}

CASE(by_prctl)
{
	struct sock_filter code[] = {RETURN(SECCOMP_RET_ALLOW)};
	CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
	CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){1, code}) == 0);
	check_policy();
}

CASE(bad_filters_are_refused)
{
	struct sock_filter no_return[] = {LOAD_NUMBER};
	CHECK_FAILS(install_filter(no_return, 1, 0), EINVAL);
	CHECK_FAILS(install_filter(no_return, 0, 0), EINVAL);
	CHECK_FAILS(install_filter(BAD_POINTER, 1, 0), EFAULT);
	CHECK_FAILS(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, NULL), EFAULT);
	check_policy();
}
