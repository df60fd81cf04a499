/* Says that it ran, and then executes its arguments, if any. */
#include <unistd.h>

int main(int argc, char **argv)
{
	if (getpid() <= 0 || access("/", F_OK) != 0 || write(STDOUT_FILENO, "ran\n", 4) != 4)
		return 1;
	return argc > 1 ? execv(argv[1], argv + 1) : 0;
}
