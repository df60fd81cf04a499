/*
 * Makes the calls that stdin lists, each in a child, and prints each result: a number, or "killed".
 * A line is a call's name, a path or an IPv4 address, and two numbers. Sockets and descriptors are given as -1.
 */
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static long make(const char *name, const char *text, long a, long b)
{
	struct sockaddr_in address = {AF_INET, htons(a), {inet_addr(text)}, {0}};
	struct open_how how = {.flags = a};
	struct statx status;

	if (strcmp(name, "openat") == 0)
		return syscall(SYS_openat, AT_FDCWD, text, a, 0600);
	if (strcmp(name, "openat2") == 0)
		return syscall(SYS_openat2, AT_FDCWD, text, &how, sizeof how);
	if (strcmp(name, "statx") == 0)
		return syscall(SYS_statx, AT_FDCWD, text, a, 0, &status);
	if (strcmp(name, "faccessat") == 0)
		return syscall(SYS_faccessat, AT_FDCWD, text, a);
	if (strcmp(name, "fchmodat") == 0)
		return syscall(SYS_fchmodat, AT_FDCWD, text, a);
	if (strcmp(name, "lseek") == 0)
		return syscall(SYS_lseek, -1, a, b);
	if (strcmp(name, "connect") == 0)
		return syscall(SYS_connect, -1, &address, sizeof address);
	if (strcmp(name, "sendto") == 0)
		return syscall(SYS_sendto, -1, "", 0, 0, &address, sizeof address);
	exit(2);
}

int main(void)
{
	char line[4200];

	while (fgets(line, sizeof line, stdin)) {
		char *rest = line, *name = strsep(&rest, " "), *text = strsep(&rest, " ");
		long a = strtol(rest, &rest, 0), b = strtol(rest, NULL, 0);
		int status;

		if (fork() == 0) {
			long result = make(name, text, a, b);

			_exit(write(1, line, sprintf(line, "%ld\n", result == -1 ? -errno : result)) < 0);
		}
		if (wait(&status) < 0 || (WIFSIGNALED(status) && write(1, "killed\n", 7) < 0))
			return 1;
	}
	return 0;
}
