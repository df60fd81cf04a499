/* A library with a system call instruction of its own. PADDING moves it, so that two builds differ. */
#include "cpu.h"
#include <sys/syscall.h>

#ifndef PADDING
#define PADDING 0
#endif

static long at_load;

__attribute__((constructor)) static void start(void)
{
	at_load = inline_call(SYS_getppid);
}

long parent_at_load(void)
{
	return at_load;
}

long parent_now(void)
{
	for (int i = 0; i < PADDING; i++)
		__asm__ volatile("nop");
	return inline_call(SYS_getppid);
}
