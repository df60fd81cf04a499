/* The segment bases, and the vector state around foreign code. */
#include "sandboxd/runtime/cpu/cpu.h"

#include "base/raw.h"
#include "sandboxd/runtime/cpu/foreign.h"
#include "sandboxd/runtime/descriptors/forward.h"
#include "sandboxd/runtime/memory/sandbox.h"
#include "sandboxd/runtime/output/message.h"
#include "sandboxd/runtime/threads/program_memory.h"
#include "sandboxd/runtime/threads/thread.h"

#include <asm/hwcap2.h>
#include <asm/prctl.h>
#include <cpuid.h>
#include <errno.h>
#include <linux/ptrace.h>
#include <string.h>
#include <sys/user.h>

#define ARCH_ENABLE_SHADOW_STACK 0x5001
#define FLAG_TRAP 0x100UL

/* x87, SSE, AVX and AVX-512: all that compiled code uses unasked. */
#define XSAVE_COMPONENTS 0xe7
#define XSAVE_SIZE 2688
#define XSAVE_HEADER 512

static FROZEN bool has_base_instructions, has_xsave;

void cpu_start(uint64_t capabilities, uint64_t more_capabilities)
{
	unsigned a, b, c = 0, d;

	(void)capabilities;
	has_base_instructions = more_capabilities & HWCAP2_FSGSBASE;
	/* Every CPU with those has xsave too, and cpuid is slow in a virtual machine. */
	has_xsave = has_base_instructions || (__get_cpuid(1, &a, &b, &c, &d) && c & bit_OSXSAVE);
}

int cpu_set_thread(struct thread *thread)
{
	return (int)RAW(arch_prctl, ARCH_SET_GS, thread);
}

static long make_arch_prctl(struct call *call)
{
	const uint64_t none = 0;

	switch ((int)call->arguments[0]) {
	case ARCH_SET_GS:
		report_message(
		        "refused arch_prctl(ARCH_SET_GS): detox uses the GS register to find each thread's state");
		return -EPERM;
	case ARCH_GET_GS:
		return program_write(call->arguments[1], &none, sizeof none);
	case ARCH_ENABLE_SHADOW_STACK:
		/* The runtime's signal frames have no entry on a shadow stack, so answer as a CPU without one. */
		return -EOPNOTSUPP;
	default:
		return call_forward(call);
	}
}

call_maker *cpu_call_maker(enum call_id call)
{
	return call == CALL_arch_prctl ? make_arch_prctl : NULL;
}

/*
 * The slow lane saves and restores the flags. After that the kernel believes that the program set the trap flag, and no
 * longer clears it when stepping ends.
 */
void cpu_end_hidden_steps(int tid)
{
	size_t location = offsetof(struct user_regs_struct, eflags);
	uint64_t flags = 0;

	if (RAW(ptrace, PTRACE_PEEKUSR, tid, location, &flags) == 0 && flags & FLAG_TRAP)
		RAW(ptrace, PTRACE_POKEUSR, tid, location, flags & ~FLAG_TRAP);
}

static uintptr_t swap_thread_pointer(uintptr_t pointer)
{
	uintptr_t old = 0;

	if (has_base_instructions) {
		__asm__ volatile("rdfsbase %0; wrfsbase %1" : "=&r"(old) : "r"(pointer) : "memory");
	} else {
		RAW(arch_prctl, ARCH_GET_FS, &old);
		RAW(arch_prctl, ARCH_SET_FS, pointer);
	}
	return old;
}

long foreign_call(long (*function)(void *context), void *context)
{
	static const uint32_t default_mxcsr = 0x1f80;
	_Alignas(64) char state[XSAVE_SIZE];
	/* Enough of a thread control block for a stack protector. */
	uintptr_t block[8] = {[0] = (uintptr_t)block, [5] = sandbox.canary};

	memset(state + XSAVE_HEADER, 0, 64);
	if (has_xsave)
		__asm__ volatile("xsave64 %0" : "+m"(state) : "a"(XSAVE_COMPONENTS), "d"(0));
	else
		__asm__ volatile("fxsave64 %0" : "+m"(state));
	__asm__ volatile("ldmxcsr %0" : : "m"(default_mxcsr) : "memory");

	uintptr_t program_pointer = swap_thread_pointer((uintptr_t)block);
	long result = function(context);

	swap_thread_pointer(program_pointer);
	if (has_xsave)
		__asm__ volatile("xrstor64 %0" : : "m"(state), "a"(XSAVE_COMPONENTS), "d"(0) : "memory");
	else
		__asm__ volatile("fxrstor64 %0" : : "m"(state) : "memory");
	return result;
}
