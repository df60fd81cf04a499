/* For assembly that AArch64 and RISC-V share: the few instructions that differ. */
/* clang-format off */
#define SYSTEM_CALL 0xd4000001
#define system_call svc 0
#define load_number mov x8,
#define load_literal ldr x9,
#define jump b
#define enter_target mov x9, x0; mov x8, x1; mov x0, 1; br x9
#define number_from_fourth mov x8, x3
#define mark_borrowed mov x16, 16; mov x17, 170
#define add_change_of_borrowed add x0, x0, x16; add x0, x0, x17; sub x0, x0, 186
