/*
 * launcher PROGRAM [ARG...] sets 20 Landlock grants and a filter that reads the caller's address, and executes the
 * program. It is linked statically, and is the least that a job can cost under a sandbox like detox's floor.
 */
#include "tests/bench/bench.h"
#include <err.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/landlock.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define GRANTS 20
#define EVERY_RIGHT ((LANDLOCK_ACCESS_FS_REFER << 2) - 1)
#define READING (LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR)

static void enter_landlock(void)
{
	static const char *const directories[] = {"/tmp", "/dev", "/usr", "/etc", "/proc"};
	const struct landlock_ruleset_attr restricted = {EVERY_RIGHT};
	long ruleset = syscall(SYS_landlock_create_ruleset, &restricted, sizeof restricted, 0);

	for (size_t i = 0; i < GRANTS; i++) {
		size_t which = i % (sizeof directories / sizeof *directories);
		const struct landlock_path_beneath_attr rule = {which < 2 ? EVERY_RIGHT : READING,
		                                                open(directories[which], O_PATH)};

		if (syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule, 0) != 0)
			err(NOT_APPLICABLE, "Landlock");
		close(rule.parent_fd);
	}
	if (syscall(SYS_landlock_restrict_self, ruleset, 0) != 0)
		err(NOT_APPLICABLE, "Landlock");
}

int main(int count, char **words)
{
	/* No call comes from the kernel's half of the addresses. Having to look keeps the verdict out of its cache. */
	struct sock_filter code[] = {
	        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, instruction_pointer) + sizeof(int)),
	        BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, 1U << 31, 1, 0),
	        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
	};
	struct sock_fprog filter = {sizeof code / sizeof *code, code};

	if (count < 2)
		errx(2, "name a program");
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) != 0)
		err(1, "seccomp");
	enter_landlock();
	execv(words[1], words + 1);
	err(1, "%s", words[1]);
}
