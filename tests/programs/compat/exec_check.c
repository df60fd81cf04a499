/* Prints what AT_EXECVE_CHECK says of each file, by name and by descriptor. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define EXECVE_CHECK 0x10000

static const char *check(int directory, char *name, int flags)
{
	char *arguments[] = {name, NULL};

	return syscall(SYS_execveat, directory, name, arguments, environ, flags | EXECVE_CHECK) ? strerror(errno)
	                                                                                        : "ok";
}

int main(int count, char **names)
{
	for (int i = 1; i < count; i++) {
		printf("%s, ", check(AT_FDCWD, names[i], 0));
		printf("%s\n", check(open(names[i], O_PATH | O_CLOEXEC), "", AT_EMPTY_PATH));
	}
}
