/* For far.c, with each CPU's instructions.h. */
#include "arch/labels.h"
#include "instructions.h"

#include <asm/unistd.h>

	.section .far, "ax", @progbits
	function far_enter
	enter_target
	end	far_enter

	function far_parent
	load_number __NR_getppid
at_site:
	system_call
after_site:
	ret
	end	far_parent

/* Takes three arguments and then the number. Gives the result, plus any change to the registers that a relay borrows. */
	function far_call
	number_from_fourth
	mark_borrowed
	system_call
	add_change_of_borrowed
	ret
	end	far_call

/* The rest of this page is the only room for relays. */
	.org	64 << 10
last_page:
	.word	0

	.section .beyond, "aw"
	.word	0

	.data
	.balign	8
	.globl	far
far:	.quad	far_enter, far_call, far_parent, at_site, after_site, last_page

	.section .note.GNU-stack, "", @progbits
