/* For ../risc/branches.c. */
#define SYSTEM_CALL 0x73
#define system_call ecall
#define load_number li a7,
#define load_literal lw t0,
#define jump j
#define enter_target mv t0, a0; mv a7, a1; li a0, 1; jr t0

	.option	norvc
#include "../risc/branches.S"
