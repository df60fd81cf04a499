/* Edits a call instruction by its last byte, which is the first of the one page that is made writable. */
#include <stdio.h>
#include <sys/mman.h>

extern unsigned char split[];
__asm__(".text; .balign 4096; .skip 4090, 0xcc; .type split, @function;"
        "split: .cfi_startproc; mov $39, %eax; syscall; ret; .cfi_endproc; .size split, . - split");

int main(void)
{
	mprotect(split + 6, 4096, PROT_READ | PROT_WRITE | PROT_EXEC);
	split[6] = 0x77; /* emms */
	printf("kept %d\n", ((int (*)(void))split)());
	return 0;
}
