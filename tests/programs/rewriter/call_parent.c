/* call_parent LIBRARY COUNT: calls the library's parent() so many times, and prints the last result. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

int main(int count, char **words)
{
	void *library = count == 3 ? dlopen(words[1], RTLD_NOW) : NULL;
	long (*parent)(void) = library ? dlsym(library, "parent") : NULL;
	long result = 0;

	if (!parent)
		return 2;
	for (int i = 0; i < atoi(words[2]); i++)
		result = parent();
	printf("%ld\n", result);
	return 0;
}
