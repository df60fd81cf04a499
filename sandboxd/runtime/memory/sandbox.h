/* The facts about this run that every part of the runtime may read. */
#pragma once

#include "policy/core/eval/eval.h"
#include "sandboxd/abi/settings.h"

struct sandbox {
	const struct settings *settings;
	const struct policy_image *policy;
	const char *program;      /* the running program's resolved path */
	bool is_first;            /* it is the program that detox launched */
	bool has_page_zero;       /* sites are rewritten in zpoline mode, which maps page zero */
	bool traps_cycle_counter; /* reading the CPU's counter traps, which makes the vDSO slower than a call */
	uintptr_t runtime_lowest; /* no sandbox has its zone below this */
	uint64_t canary;          /* for foreign code's stack protector */
	uint64_t frame_key[2];    /* the key of the seals on signal frames */
};

/* For what is set before the program starts, and is read-only and sealed from then on. */
#define FROZEN __attribute__((section(".frozen")))
/* For a large array that is mostly untouched. All other variables then share one page, and cost one page fault. */
#define SPARSE __attribute__((section(".bss.SPARSE")))

extern struct sandbox sandbox;

/* Ends the whole process by SIGSYS. */
_Noreturn void sandbox_kill(void);
