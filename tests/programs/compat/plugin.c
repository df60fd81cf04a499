/* A library with a system call instruction of its own. PADDING moves it, so that two builds differ. */
#include "arch/x86_64/inline_call.h"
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
	__asm__ volatile(".rept %c0\n nop\n .endr" : : "i"(PADDING));
	return inline_call(SYS_getppid);
}
