/* For ../risc/branches.c. */
#define SYSTEM_CALL 0xd4000001
#define system_call svc 0
#define load_number mov x8,
#define load_literal ldr x9,
#define jump b
#define enter_target mov x9, x0; mov x8, x1; mov x0, 1; br x9

#include "../risc/branches.S"
