/* Edits the instruction that loads a call's number, which ends one page where the call begins the next. */
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

extern char edge[];
__asm__(".text; .balign 4096; .skip 4091, 0xcc; .type edge, @function;"
        "edge: .cfi_startproc; mov $39, %eax; syscall; ret; .cfi_endproc; .size edge, . - edge");

int main(void)
{
	mprotect(edge - 4091, 8192, PROT_READ | PROT_WRITE | PROT_EXEC);
	edge[1] = SYS_getppid;
	printf("edited %d\n", ((long (*)(void))edge)() == getppid());
	return 0;
}
