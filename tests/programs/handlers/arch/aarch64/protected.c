/*
 * A program, with -DLIBRARY its library, and with -DALONE a static program, for -mbranch-protection=standard. They go
 * without the compiler's start files, which may be unprotected and would then turn BTI off.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A function without a landing pad, in a page of its own. */
#define UNPADDED(name) __asm__(".text; .balign 65536; .globl " #name "; " #name ": ret; .balign 65536")

long ask(void);
void in_library(void), in_program(void), __tls_get_addr(void);

#ifdef LIBRARY
UNPADDED(in_library);

long ask(void)
{
	return getppid() + 100;
}
#else
UNPADDED(in_program);

static void call(void (*volatile function)(void))
{
	function();
}

#ifdef ALONE
void _start(void)
{
	call(in_program);
	__asm__ volatile("mov x0, 0; mov x8, %0; svc 0" : : "i"(SYS_exit));
}
#else
__attribute__((noinline)) long middle(void)
{
	long (*volatile function)(void) = ask;

	return function() + 1000;
}

int main(int argc, char **argv)
{
	printf("%ld %ld\n", middle(), ask());
	(void)fflush(stdout);
	if (argc > 1 && strcmp(argv[1], "loader") == 0)
		call((void (*)(void))((char *)__tls_get_addr + 4));
	else if (argc > 1)
		call(strcmp(argv[1], "library") == 0 ? in_library : in_program);
	return 0;
}

__asm__(".text; .globl _start; .type _start, @function; _start: .cfi_startproc; .cfi_undefined x30; bti c;"
        "ldr x0, [sp]; add x1, sp, 8; bl main; bl exit; .cfi_endproc; .size _start, . - _start");
#endif
#endif
