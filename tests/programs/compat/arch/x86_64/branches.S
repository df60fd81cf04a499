/* Sites that are hard to patch. Each function takes the way in as its argument; branches.c knows what each must give. */
#include "arch/labels.h"

#include <sys/syscall.h>

	.macro begin name
	function \name
	.cfi_startproc
	.endm

	.macro finish name
	.cfi_endproc
	end \name
	.endm

	/* Goes to the label with index rdi, directly if rsi is zero and otherwise through a table. rdx counts what ran. */
	.macro enter labels:vararg
	xor %edx, %edx
	mov $SYS_getppid, %eax
	test %esi, %esi
	jz 1f
	lea 2f(%rip), %r8
	jmp *(%r8, %rdi, 8)
	.pushsection .data.rel.ro, "aw"
2:	.irp label, \labels
	.quad \label
	.endr
	.popsection
1:	.irp label, \labels
	sub $1, %edi
	jb \label
	.endr
	ud2
	.endm

	.text
begin long_neighbours
	enter 10f, 11f, 12f, 13f, 14f
10:	add $0x1000, %edx
11:	add $0x200, %edx
12:	syscall
13:	add $0x4000, %edx
14:	ret
finish long_neighbours

begin short_neighbours
	enter 10f, 11f, 12f, 13f, 14f, 15f
10:	inc %edx
11:	inc %edx
12:	syscall
13:	inc %edx
14:	inc %edx
15:	ret
finish short_neighbours

	/* The first call's result is the second call's number, which no kernel knows. */
begin no_room
	enter 10f, 11f, 12f
10:	mov $-1, %rax
	jmp 3f
	ud2
3:	syscall
11:	syscall
12:	ret
finish no_room

	/* The instruction before the site is a conditional branch, whose target must survive a move. */
begin after_a_branch
	enter 10f, 11f
10:	test %edx, %edx
	.byte 0x0f, 0x84 /* jz, in its long form */
	.long 4f - . - 4
11:	syscall
	ret
4:	inc %edx
	jmp 11b
finish after_a_branch

	/* The site's bytes, as an operand. */
begin constant
	movabs $0x050f050f0000050f, %rax
	mov $0x90050f90, %edx
	ret
finish constant

	/* A jump into the middle of an instruction finds a site that no decoder can. */
begin hidden_site
	mov $SYS_getppid, %eax
	jmp 5f + 1
5:	mov $0x90c3050f, %ecx
	ud2
finish hidden_site

	/* Data that reads as code: outside any function, and then inside one, after its last instruction. */
	.macro table name
	label \name
	.rept 8
	.byte 0xb8, SYS_getppid, 0, 0, 0, 0x0f, 0x05, 0xc3
	.endr
	.endm

	table table_between_functions

begin with_a_table
	mov $SYS_getppid, %eax
	syscall
	ret
	table table_in_a_function
finish with_a_table

	.section .note.GNU-stack, "", @progbits
