/* flood COUNT [fork]: calls getppid COUNT times, perhaps forks a child that exits, and then makes one other call. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	long sum = 0;

	for (long left = strtol(argv[1], NULL, 10); left > 0; left--)
		sum += getppid();
	if (argc > 2 && fork() == 0)
		_exit(0);
	if (argc > 2)
		wait(NULL);
	getsid(0);
	printf("%ld\n", sum);
	return 0;
}
