/* Prints how many bytes of the stack were taken before main(). */
#include <stdio.h>
#include <string.h>

int main(void)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	char line[4400] = "";
	unsigned long top = 0;

	while (!strstr(line, "[stack]") && fgets(line, sizeof line, maps))
		;
	sscanf(line, "%*x-%lx", &top);
	printf("%lu\n", top - (unsigned long)__builtin_frame_address(0));
	return 0;
}
