/* What the runtime must refuse. Each case prints the call's result, if it survives. */
#include "compat/check.h"
#include "cpu.h"
#include <asm/prctl.h>

#define IA32_GETPPID 64
#define X32_BIT 0x40000000

CASE(ia32_entry)
{
	long result = IA32_GETPPID;
	__asm__ volatile("int $0x80" : "+a"(result) : : "r8", "r9", "r10", "r11", "memory");
	printf("%ld\n", result);
}

CASE(x32_entry)
{
	printf("%ld\n", inline_call(X32_BIT | SYS_getppid));
}

CASE(set_gs)
{
	static char block[4096];
	printf("%ld\n", syscall(SYS_arch_prctl, ARCH_SET_GS, block));
	check_policy();
}

/* The kernel reads the low half alone, so the high half is no way round a rule. */
CASE(high_bits_in_the_number)
{
	long result = inline_call(0x500000000 | SYS_getppid);
	if (result != -ENOSYS)
		check_parent(result);
}
