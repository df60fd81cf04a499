/* A function that never returns and has the name of glibc's outermost one, though frames lie beyond it. */
#include <unistd.h>

__attribute__((noinline)) void start_thread(void)
{
	_exit(getppid() < 0);
}

__attribute__((noinline)) void untrusted(void)
{
	start_thread();
}

int main(void)
{
	untrusted();
}
