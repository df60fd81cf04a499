/* struct state, for the assembly. Registers have the places that they have in a sigcontext. */
#pragma once

#define STATE_FLAGS 256
#define STATE_FLOAT_CONTROL 264
#define STATE_BELOW 272
#define STATE_VECTORS 288

/* spin() makes each of these calls, with SPIN_ARGUMENT, in four instructions: the number is a load less a constant. */
#define SPIN_ARGUMENT 5
#define SPIN_CALLS(call)                                                                                               \
	call(173, 0);                                                                                                  \
	call(200, 27);                                                                                                 \
	call(173, 1);                                                                                                  \
	call(135, 0);
