#include "guards/floor/trap_filter.h"

#include "base_arch.h"

#include <linux/seccomp.h>
#include <string.h>

#define LOAD(offset) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offset)
#define CALLER offsetof(struct seccomp_data, instruction_pointer)

void trap_filter_write(struct sock_filter filter[TRAP_FILTER_LENGTH], const struct gate *gate)
{
	const struct sock_filter steps[] = {
	        LOAD(CALLER + 4),
	        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, gate->start >> 32, 0, 3),
	        LOAD(CALLER),
	        BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, (uint32_t)gate->start, 0, 1),
	        BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, (uint32_t)gate->end, 0, 4),
	        /* The trap tells the low bits of the first argument, which some CPUs' kernels overwrite on the way. */
	        LOAD(offsetof(struct seccomp_data, args)),
	        BPF_STMT(BPF_ALU | BPF_AND | BPF_K, SECCOMP_RET_DATA),
	        BPF_STMT(BPF_ALU | BPF_OR | BPF_K, SECCOMP_RET_TRAP),
	        BPF_STMT(BPF_RET | BPF_A, 0),

	        LOAD(offsetof(struct seccomp_data, arch)),
	        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, CPU_AUDIT_ARCH, 0, 4),
	        LOAD(offsetof(struct seccomp_data, nr)),
	        BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, GATE_KILL_PROCESS, 0, 3),
	        /* The reserved calls, and x32's above them. */
	        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, GATE_KILL_THREAD, 0, 1),
	        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_THREAD),
	        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
	};

	_Static_assert(COUNT(steps) == TRAP_FILTER_LENGTH, "trap_filter.h disagrees");
	memcpy(filter, steps, sizeof steps);
}
