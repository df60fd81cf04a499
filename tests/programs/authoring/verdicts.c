/* Makes each call that an argument gives as NUMBER,ARGUMENT,... and prints its errno, or 0 if it succeeds. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		unsigned long words[7] = {0};
		char *at = argv[i], line[16];

		for (int word = 0; word < 7 && *at; word++)
			words[word] = strtoul(at + (word > 0), &at, 0);

		long result = syscall(words[0], words[1], words[2], words[3], words[4], words[5], words[6]);
		if (write(1, line, snprintf(line, sizeof line, "%d\n", result == -1 ? errno : 0)) < 0)
			return 1;
	}
	return 0;
}
