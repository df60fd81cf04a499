/* Prints where the program and its heap lie, whether its stack can run, and the byte at the address in argv[1]. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

extern char __executable_start[], end[];

int main(int argc, char **argv)
{
	uintptr_t heap = (uintptr_t)sbrk(0);
	FILE *maps = fopen("/proc/self/maps", "r");
	char line[4400] = "";

	while (!strstr(line, "[stack]") && fgets(line, sizeof line, maps))
		;
	printf("%lu %lu %.3s %d\n", (uintptr_t)__executable_start, heap - (uintptr_t)end, strchr(line, ' ') + 1,
	       argc > 1 ? ++*(char *)strtoul(argv[1], NULL, 0) : 0);
	return 0;
}
