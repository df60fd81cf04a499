/* A library that makes a call itself, through the C library, or through a function of the program's. */
#include "cpu.h"

#include <sys/syscall.h>
#include <unistd.h>

long plugin_ask(void)
{
	return getppid();
}

long plugin_ask_alias(void) __attribute__((alias("plugin_ask")));

long plugin_ask_inline(void)
{
	return inline_call(SYS_getppid);
}

long plugin_call_back(long (*function)(void))
{
	return function();
}
