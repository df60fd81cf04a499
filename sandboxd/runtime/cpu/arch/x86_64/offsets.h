/* The offsets and constants that the assembly uses. entry/arch/x86_64/context.c asserts each against its structure. */
#pragma once

#define THREAD_SELF 0
#define THREAD_RESUME 8
#define THREAD_NUMBER 16
#define THREAD_FLAGS 24
#define THREAD_DESCRIPTORS 32
#define THREAD_FAST_CALLS 40
#define THREAD_FAST_LIMIT 48
#define THREAD_SIGNAL_WAITS 52
#define THREAD_RUNNING 56
#define THREAD_REGISTERS 64

#define SAVED(index) (THREAD_REGISTERS + 8 * (index))
#define SAVED_RAX SAVED(13)
#define SAVED_RCX SAVED(14)
#define SAVED_RSP SAVED(15)
#define SAVED_RIP SAVED(16)
#define SAVED_RFLAGS SAVED(17)

#define DESCRIPTORS_FIRST 0
#define DESCRIPTORS_SPAN 4

#define LANE_KIND 0
#define LANE_RESULT 4
#define LANE_COUNT 512
#define LANE_KIND_FORWARD 1

#define RESULT_RESTART (-513)
