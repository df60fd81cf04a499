/* Prints the address of a function, and waits for the end of its input. */
#include <stdio.h>

__attribute__((noinline)) int wait_for_input(void)
{
	return getchar();
}

int main(void)
{
	printf("%p\n", (void *)wait_for_input);
	fflush(stdout);
	return wait_for_input() != EOF;
}
