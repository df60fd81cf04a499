#include "sandboxd/runtime/entry/sandbox_filter.h"

#include "base/raw.h"
#include "base_arch.h"
#include "sandboxd/runtime/code/lane_table.h"
#include "sandboxd/runtime/memory/sandbox.h"
#include "sandboxd/runtime/memory/zone.h"

#include <errno.h>
#include <linux/seccomp.h>
#include <string.h>

/*
 * Without SPEC_ALLOW, kernels before 5.16 turn on speculation mitigations for every process that has a filter. They
 * slow it down, and are no part of this sandbox.
 */
static int install(const struct sock_fprog *program)
{
	return (int)RAW(seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW, program);
}

/* A strict floor tests a socket's protocol even where no rule does, and a full one a descriptor's number. */
static bool passes_by_number(uint32_t number)
{
	return lane_forwards(number) && number != __NR_socket &&
	       !(sandbox.settings->call_marks[call_from_number(number)] & CALL_GUARDS_CHANNEL);
}

/*
 * For `guard caller:off`: writes instructions that allow, by number alone, the calls that the fast lane would only
 * forward. The kernel sees that the filter reads nothing else for these calls, and then skips it for them. Returns the
 * number of instructions.
 */
static size_t write_shortcuts(struct sock_filter *steps)
{
	size_t length = 0;

	steps[length++] = (struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, arch));
	steps[length++] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, CPU_AUDIT_ARCH, 1, 0);

	size_t to_rest = length++;

	steps[length++] = (struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr));
	for (uint32_t first = 0, end; first < CALL_NUMBER_LIMIT; first = end + 1) {
		for (end = first; passes_by_number(end);)
			end++;
		if (end == first)
			continue;
		steps[length++] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, end, 2, 0);
		steps[length++] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, first, 0, 1);
		steps[length++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
	}
	steps[to_rest] = (struct sock_filter)BPF_STMT(BPF_JMP | BPF_JA, (uint32_t)(length - to_rest - 1));
	return length;
}

int filter_install(void)
{
	const struct sock_fprog *given = &sandbox.settings->filter;
	size_t size = (FILTER_SHORTCUTS_LIMIT + given->len) * sizeof *given->filter;

	if (sandbox.settings->guard_caller)
		return install(given);

	struct sock_filter *steps = memory_map(size);

	if (!steps)
		return -ENOMEM;

	size_t length = write_shortcuts(steps);

	memcpy(steps + length, given->filter, given->len * sizeof *steps);

	int error = install(&(struct sock_fprog){(unsigned short)(length + given->len), steps});

	memory_unmap(steps, size);
	return error;
}
