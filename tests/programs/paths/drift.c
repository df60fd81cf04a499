/* Makes the newer spellings of access, fstat and clone, and prints each one's errno. */
#include <errno.h>
#include <fcntl.h>
#include <linux/sched.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static const char *answer(long result)
{
	return result < 0 ? strerrorname_np(errno) : "ok";
}

int main(void)
{
	static const char *const paths[] = {"public/file", "secret/file"};
	struct clone_args arguments = {.exit_signal = SIGCHLD};
	struct stat status;

	for (int i = 0; i < 2; i++) {
		printf("%s ", answer(syscall(SYS_faccessat2, (long)AT_FDCWD, paths[i], R_OK, AT_EACCESS)));
		printf("%s ", answer(syscall(SYS_faccessat2, (long)(uint32_t)AT_FDCWD, paths[i], R_OK, AT_EACCESS)));
	}
	printf("%s ", answer(syscall(SYS_newfstatat, 1, "", &status, AT_EMPTY_PATH)));
	printf("%s ", answer(syscall(SYS_newfstatat, AT_FDCWD, paths[1], &status, AT_EMPTY_PATH)));
	long child = syscall(SYS_clone3, &arguments, sizeof arguments);
	if (child == 0)
		_exit(0);
	puts(answer(child));
	return 0;
}
