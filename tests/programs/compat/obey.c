/* Prints what two calls gave. It reads no environment, and builds against any C library. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

int main(int count, char **words)
{
	printf("parent %d\n", getppid());
	for (int i = 1; i < count; i++)
		puts(open(words[i], O_RDONLY) < 0 ? strerror(errno) : "opened");
	return 0;
}
