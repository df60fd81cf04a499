/* What each CPU's vectors.S starts with. */
#include "arch/labels.h"
#include "handlers/vectors.h"
#include "instructions.h"

#include <asm/unistd.h>

#define SIXTEEN 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
#define THIRTY_TWO SIXTEEN, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31

	.section .note.GNU-stack, "", @progbits

	.text
	function ask_parent
	load_number __NR_getppid
	system_call
	ret
	end	ask_parent

	function nothing
	ret
	end	nothing
