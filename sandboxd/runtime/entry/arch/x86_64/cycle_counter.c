/* rdtsc and rdtscp, which the kernel can make fault. */
#include "base/raw.h"
#include "sandboxd/runtime/cpu/cpu.h"
#include "sandboxd/runtime/threads/program_memory.h"

#include <linux/prctl.h>

enum {
	RDTSC_SIZE = 2,
	RDTSCP_SIZE = 3,
};

static long trap_counter(bool is_trapped)
{
	return RAW(prctl, PR_SET_TSC, is_trapped ? PR_TSC_SIGSEGV : PR_TSC_ENABLE);
}

/* The length of rdtsc or rdtscp, or 0. */
static size_t counter_length(const struct registers *registers)
{
	uint8_t code[RDTSCP_SIZE];

	if (program_read(code, registers->rip, RDTSC_SIZE) < 0 || code[0] != 0x0f)
		return 0;
	if (code[1] == 0x31)
		return RDTSC_SIZE;
	return code[1] == 0x01 && program_read(code, registers->rip, sizeof code) == 0 && code[2] == 0xf9 ? RDTSCP_SIZE
	                                                                                                  : 0;
}

static bool is_at_counter(const struct registers *registers)
{
	return counter_length(registers);
}

static long read_counter(struct registers *registers)
{
	bool wants_processor = counter_length(registers) == RDTSCP_SIZE;
	unsigned processor = 0;

	trap_counter(false);

	uint64_t count = wants_processor ? __builtin_ia32_rdtscp(&processor) : __builtin_ia32_rdtsc();

	trap_counter(true);
	if (wants_processor)
		registers->rcx = processor;
	return (long)count;
}

static void finish_counter(struct registers *registers, long count, bool was_read)
{
	size_t length = counter_length(registers);

	if (length == RDTSCP_SIZE && !was_read)
		registers->rcx = 0;
	registers->rax = (uint32_t)count;
	registers->rdx = (uint64_t)count >> 32;
	registers->rip += length;
}

const struct cycle_counter *cpu_cycle_counter(void)
{
	static const struct cycle_counter counter = {trap_counter, is_at_counter, read_counter, finish_counter};

	return &counter;
}
