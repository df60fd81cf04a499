/* What one instruction does to the stack, as far as it bears on finding the caller. */
#pragma once

#include "runtime_arch.h"

struct stack_effect {
	/* It loads or stores these registers, `offset` bytes above the stack pointer as it was before. */
	uint8_t count, registers[2];
	bool is_store;
	int32_t offset;

	/* Then the stack pointer becomes this register plus `change`. */
	uint8_t source;
	int32_t change;

	bool returns;
};

enum {
	SOURCE_UNKNOWN = 0xff
};

/* Each CPU's folder defines it. `effect` starts as that of an instruction which does none of this. */
void cpu_stack_effect(struct stack_effect *effect, const uint8_t *code, size_t length);
