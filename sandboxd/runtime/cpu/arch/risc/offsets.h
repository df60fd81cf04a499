/* The offsets and constants that the assembly uses. entry/arch/risc/ asserts each offset against its structure. */
#pragma once

#include "rewriter/arch/risc/trampoline.h"
#include "sandboxd/runtime/cpu/arch/labels.h"

#define THREAD_TAIL 8
#define THREAD_REGISTERS 80
#define SAVED(index) (THREAD_REGISTERS + 8 * (index))

/*
 * A thread's runtime stack ends this far below its struct thread, so that a signal frame at the top of that stack can
 * grow to the size of the program's frame.
 */
#define CPU_FRAME_ROOM 32768

/*
 * Depths below the program's stack pointer. Under the two registers that a trampoline saves, the lanes save two extra
 * ones. Under those goes the stack_t with which sigaltstack answers in lane_find_thread.
 */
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
