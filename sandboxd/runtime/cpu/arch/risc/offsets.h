/* Where the assembly finds things. context.c asserts each against its structure. */
#pragma once

#include "rewriter/arch/risc/trampoline.h"
#include "sandboxd/runtime/cpu/arch/labels.h"

#define THREAD_TAIL 8
#define THREAD_REGISTERS 80
#define SAVED(index) (THREAD_REGISTERS + 8 * (index))

/* A thread's stack ends this far below it, so that a signal frame there can grow into the program's larger one. */
#define CPU_FRAME_ROOM 32768

/* Below the trampoline's two registers the lanes keep two more, and below those a stack_t. */
#define EXTRAS_DEPTH (BORROWED_DEPTH + 16)
#define ANSWER_DEPTH (EXTRAS_DEPTH + 24)
#define ANSWER_SIZE_DEPTH (ANSWER_DEPTH - 16)

#define SHARED_BELOW 0
#define SHARED_LAST 8
#define SHARED_COUNTER 16

#define THREAD_SIGNAL_WAITS 68
#define LANE_COUNT_BITS 9
#define LANE_CONSTANT_BIT 1
#define RESULT_RESTART (-513)
