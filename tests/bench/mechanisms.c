/* The kernel's own means of checking a call, with nothing on top: the least that a sandbox built on each can cost. */
#include "tests/bench/bench.h"
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <linux/filter.h>
#include <linux/landlock.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define LOAD(offset) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offset)
#define RETURN(action) BPF_STMT(BPF_RET | BPF_K, action)
#define CALLER offsetof(struct seccomp_data, instruction_pointer)

static void install(struct sock_filter *code, size_t size)
{
	struct sock_fprog filter = {size / sizeof *code, code};
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) != 0)
		err(1, "seccomp");
}

/* The kernel caches what such a filter allows, and does not run it. */
static void filter_by_number(bool fake)
{
	struct sock_filter code[] = {
	        LOAD(offsetof(struct seccomp_data, nr)),
	        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, fake ? SYS_getppid : SYS_reboot, 0, 1),
	        RETURN(SECCOMP_RET_ERRNO | EPERM),
	        RETURN(SECCOMP_RET_ALLOW),
	};
	install(code, sizeof code);
}

/* Allows calls from the 4 GiB that hold the C library's getppid, and from those on either side. */
static void filter_by_caller(void)
{
	uint32_t high = (uintptr_t)getppid >> 32;
	struct sock_filter code[] = {
	        LOAD(CALLER + sizeof high),
	        BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, high - 1, 0, 2),
	        BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, high + 1, 1, 0),
	        RETURN(SECCOMP_RET_ALLOW),
	        RETURN(SECCOMP_RET_KILL_PROCESS),
	};
	install(code, sizeof code);
}

/* Restricts every right on files up to truncation, as a sandbox must, and grants reading the file's directory. */
static void confine_by_landlock(char *file)
{
	const struct landlock_ruleset_attr restricted = {(LANDLOCK_ACCESS_FS_REFER << 2) - 1};
	const struct landlock_path_beneath_attr rule = {LANDLOCK_ACCESS_FS_READ_FILE,
	                                                open(dirname(strdupa(file)), O_PATH)};
	long ruleset = syscall(SYS_landlock_create_ruleset, &restricted, sizeof restricted, 0);

	filter_by_caller();
	if (syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule, 0) != 0 ||
	    syscall(SYS_landlock_restrict_self, ruleset, 0) != 0)
		err(NOT_APPLICABLE, "Landlock");
}

void enter_mechanism(const char *name, bool fake, char *operand)
{
	if (strcmp(name, "landlock") == 0 && operand)
		confine_by_landlock(operand);
	else if (strcmp(name, "number") == 0)
		filter_by_number(fake);
	else if (strcmp(name, "caller") == 0)
		filter_by_caller();
	else if (strcmp(name, "dispatch") == 0)
		enter_user_dispatch(fake);
	else
		errx(2, "no such mechanism: %s", name);
}
