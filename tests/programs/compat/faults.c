/* Bad pointers: the program's own faults are signals, and those in a call are EFAULT. */
#include "check.h"
#include <poll.h>

static int *volatile null_data;
static void (*volatile null_function)(void);

static void read_null(void)
{
	_exit(*null_data);
}

static void call_null(void)
{
	null_function();
}

static void read_null_blocked(void)
{
	mask(SIG_BLOCK, SIGSEGV);
	read_null();
}

static void read_null_ignored(void)
{
	signal(SIGSEGV, SIG_IGN);
	read_null();
}

CASE(null_kills)
{
	CHECK(status_of(read_null) == -SIGSEGV && status_of(call_null) == -SIGSEGV);
	CHECK(status_of(read_null_blocked) == -SIGSEGV && status_of(read_null_ignored) == -SIGSEGV);
}

static void unexpected(int number, siginfo_t *info, void *context)
{
	CHECK(!"the handler stays out of it");
}

static void pass_bad_pointer(void *bad)
{
	struct stat status;
	char *words[] = {"true", bad, NULL};
	CHECK_FAILS(syscall(SYS_openat, AT_FDCWD, bad, O_RDONLY), EFAULT);
	CHECK_FAILS(syscall(SYS_newfstatat, AT_FDCWD, bad, &status, 0), EFAULT);
	CHECK_FAILS(syscall(SYS_newfstatat, AT_FDCWD, "/", bad, 0), EFAULT);
	CHECK_FAILS(syscall(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", bad, 64), EFAULT);
	CHECK_FAILS(syscall(SYS_rt_sigaction, SIGUSR1, bad, NULL, 8), EFAULT);
	CHECK_FAILS(syscall(SYS_rt_sigaction, SIGUSR1, NULL, bad, 8), EFAULT);
	CHECK_FAILS(syscall(SYS_rt_sigprocmask, SIG_BLOCK, bad, NULL, 8), EFAULT);
	CHECK_FAILS(syscall(SYS_rt_sigprocmask, SIG_BLOCK, NULL, bad, 8), EFAULT);
	CHECK_FAILS(syscall(SYS_rt_sigsuspend, bad, 8), EFAULT);
	CHECK_FAILS(syscall(SYS_ppoll, NULL, 0, NULL, bad, 8), EFAULT);
	CHECK_FAILS(syscall(SYS_pselect6, 0, NULL, NULL, NULL, NULL, bad), EFAULT);
	CHECK_FAILS(syscall(SYS_sigaltstack, bad, NULL), EFAULT);
	CHECK_FAILS(syscall(SYS_sigaltstack, NULL, bad), EFAULT);
	CHECK_FAILS(syscall(SYS_execve, bad, arguments, environ), EFAULT);
	CHECK_FAILS(syscall(SYS_execve, "/bin/true", bad, environ), EFAULT);
	CHECK_FAILS(syscall(SYS_execve, "/bin/true", words, environ), EFAULT);
	CHECK_FAILS(syscall(SYS_execve, "/bin/true", arguments, bad), EFAULT);
	check_policy();
}

static void pass_bad_pointers(void)
{
	pass_bad_pointer(BAD_POINTER);
	pass_bad_pointer((void *)0x8000000000000000);
	pass_bad_pointer((void *)-4096L);
	/* Past the end of a file, where a touch is SIGBUS. */
	pass_bad_pointer(mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, memfd_create("empty", 0), 0));
}

CASE(efault)
{
	pass_bad_pointers();
}

CASE(efault_with_handlers)
{
	handle(SIGSEGV, unexpected, SA_RESETHAND);
	handle(SIGBUS, unexpected, 0);
	pass_bad_pointers();
}

CASE(efault_with_faults_blocked)
{
	mask(SIG_BLOCK, SIGSEGV);
	mask(SIG_BLOCK, SIGBUS);
	pass_bad_pointers();
	CHECK(is_blocked(SIGSEGV) && is_blocked(SIGBUS));
}

CASE(efault_with_faults_ignored)
{
	signal(SIGSEGV, SIG_IGN);
	signal(SIGBUS, SIG_IGN);
	pass_bad_pointers();
}

static void pass_and_leave(int number, siginfo_t *info, void *context)
{
	CHECK(info->si_addr == NULL && info->si_code == SEGV_MAPERR);
	pass_bad_pointers();
	_exit(0);
}

CASE(efault_inside_a_fault_handler)
{
	handle(SIGSEGV, pass_and_leave, 0);
	call_null();
	CHECK(!"the handler leaves");
}

CASE(path_at_the_end_of_a_page)
{
	size_t size = getpagesize();
	char *page = mmap(NULL, 2 * size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char *end = page + size;
	CHECK(mprotect(end, size, PROT_NONE) == 0);
	CHECK(access(strcpy(end - sizeof "/usr", "/usr"), F_OK) == 0);
	end[-1] = '/';
	CHECK_FAILS(access(end - sizeof "/usr", F_OK), EFAULT);
	CHECK_FAILS(access(memset(end - 4096, '/', 4096), F_OK), ENAMETOOLONG);
}

static void unprotect(int number, siginfo_t *info, void *context)
{
	CHECK(info->si_code == SEGV_ACCERR && mprotect(info->si_addr, 4096, PROT_READ | PROT_WRITE) == 0);
}

/* As a collector's write barrier does. */
CASE(handler_repairs_and_returns)
{
	volatile char *page = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	handle(SIGSEGV, unprotect, 0);
	for (int i = 0; i < 100; i++) {
		CHECK(mprotect((void *)page, 4096, PROT_READ) == 0);
		++*page;
	}
	CHECK(*page == 100);
}
