/* Blocks in the call that its argument names, after saying so; with none, just ends. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

__attribute__((noinline)) static int waiter(const char *fifo)
{
	char byte;

	puts("waiting");
	fflush(stdout);
	if (fifo && strcmp(fifo, "-") == 0)
		return read(STDIN_FILENO, &byte, 1) < 0;
	return fifo && open(fifo, O_RDONLY) < 0;
}

int main(int argc, char **argv)
{
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	return waiter(argc > 1 ? argv[1] : NULL) ? 3 : 0;
}
