/* For branches.c. The including file has macros for the few instructions that differ. */
#include "arch/labels.h"

#include <asm/unistd.h>

.macro finish name
	ret
	end	\name
.endm

.macro asking name
	function \name
	load_number __NR_getppid
	system_call
	finish	\name
.endm

	.text
	.balign	4
	function enter
	enter_target
	finish	enter

	function before_load
	load_number __NR_getppid
	label	at_site
	system_call
	label	after_site
	finish	before_load

	function first_of_two
	system_call
	label	second_of_two
	system_call
	finish	first_of_two

/* A pool in the middle of a function, and words at its end that nothing here names. */
	function past_a_pool
	load_literal 1f
	jump	2f
1:	label	pool
	.word	SYSTEM_CALL, SYSTEM_CALL, SYSTEM_CALL
2:	load_number __NR_getppid
	system_call
	ret
	label	unreferenced
	.word	SYSTEM_CALL, SYSTEM_CALL, SYSTEM_CALL
	.size	past_a_pool, . - past_a_pool

	.skip	3 << 19
	asking	far_from_both_ends
	.skip	3 << 19
	asking	near_the_end

	.section .rodata
	.balign	4
	label	system_call_word
	.word	SYSTEM_CALL

	.section .note.GNU-stack, "", @progbits
