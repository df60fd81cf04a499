/* For assembly that AArch64 and RISC-V share: the few instructions that differ. */
/* clang-format off */
#define SYSTEM_CALL 0x73
#define system_call ecall
#define load_number li a7,
#define load_literal lw t0,
#define jump j
#define enter_target mv t0, a0; mv a7, a1; li a0, 1; jr t0
#define number_from_fourth mv a7, a3
#define mark_borrowed li t1, 16; li t2, 170
#define add_change_of_borrowed add a0, a0, t1; add a0, a0, t2; addi a0, a0, -186

	.option	norvc
