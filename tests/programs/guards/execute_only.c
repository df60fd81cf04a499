/* Dies if this CPU and kernel keep an executable page from being read. */
#include <stddef.h>
#include <sys/mman.h>

int main(void)
{
	return *(volatile char *)mmap(NULL, 1, PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}
