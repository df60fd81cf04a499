#include "base/bpf.h"

#include <string.h>

static bool load(const struct sock_filter *step, const struct seccomp_data *data, const uint32_t *memory, uint32_t *to)
{
	switch (BPF_MODE(step->code)) {
	case BPF_ABS:
		if (step->k >= sizeof *data || step->k % 4)
			return false;
		memcpy(to, (const char *)data + step->k, 4);
		return true;
	case BPF_IMM:
		*to = step->k;
		return true;
	case BPF_LEN:
		*to = sizeof *data;
		return true;
	case BPF_MEM:
		*to = memory[step->k % BPF_MEMWORDS];
		return true;
	default:
		return false;
	}
}

static uint32_t calculate(unsigned operation, uint32_t a, uint32_t operand)
{
	switch (operation) {
	case BPF_ADD:
		return a + operand;
	case BPF_SUB:
		return a - operand;
	case BPF_MUL:
		return a * operand;
	case BPF_DIV:
		return a / operand;
	case BPF_AND:
		return a & operand;
	case BPF_OR:
		return a | operand;
	case BPF_XOR:
		return a ^ operand;
	case BPF_LSH:
		return a << operand % 32;
	case BPF_RSH:
		return a >> operand % 32;
	default:
		return -a;
	}
}

static uint32_t jump_distance(const struct sock_filter *step, uint32_t a, uint32_t operand)
{
	switch (BPF_OP(step->code)) {
	case BPF_JEQ:
		return a == operand ? step->jt : step->jf;
	case BPF_JGT:
		return a > operand ? step->jt : step->jf;
	case BPF_JGE:
		return a >= operand ? step->jt : step->jf;
	case BPF_JSET:
		return a & operand ? step->jt : step->jf;
	default:
		return step->k;
	}
}

uint32_t bpf_run(const struct sock_filter *filter, size_t length, const struct seccomp_data *data)
{
	uint32_t a = 0, x = 0, memory[BPF_MEMWORDS] = {0};

	for (size_t at = 0; at < length; at++) {
		const struct sock_filter *step = &filter[at];
		uint32_t operand = BPF_SRC(step->code) == BPF_X ? x : step->k;

		switch (BPF_CLASS(step->code)) {
		case BPF_LD:
		case BPF_LDX:
			if (!load(step, data, memory, BPF_CLASS(step->code) == BPF_LD ? &a : &x))
				return SECCOMP_RET_KILL_PROCESS;
			break;
		case BPF_ST:
		case BPF_STX:
			memory[step->k % BPF_MEMWORDS] = BPF_CLASS(step->code) == BPF_ST ? a : x;
			break;
		case BPF_ALU:
			if (BPF_OP(step->code) == BPF_DIV && !operand)
				return 0;
			a = calculate(BPF_OP(step->code), a, operand);
			break;
		case BPF_JMP:
			at += jump_distance(step, a, operand);
			break;
		case BPF_RET:
			return BPF_RVAL(step->code) == BPF_A ? a : step->k;
		default:
			if (BPF_MISCOP(step->code) == BPF_TAX)
				x = a;
			else
				a = x;
		}
	}
	return SECCOMP_RET_KILL_PROCESS;
}
