/* The encodings of the RISC-V instructions that the rewriter and the runtime write or look for. */
#pragma once

#include "rewriter/arch/risc/trampoline.h"

enum {
	HALF_SIZE = 2 /* of a compressed instruction */
};

enum {
	ZERO = 0,
	RA = 1,
	SP = 2,
	T1 = 6,
	T2 = 7,
	S0 = 8,
	A0 = 10,
	A7 = 17,
};

enum {
	OPCODE_LOAD = 0x03,
	OPCODE_LOAD_FLOAT = 0x07,
	OPCODE_IMMEDIATE = 0x13,
	OPCODE_AUIPC = 0x17,
	OPCODE_IMMEDIATE_32 = 0x1b,
	OPCODE_STORE = 0x23,
	OPCODE_REGISTERS = 0x33,
	OPCODE_LUI = 0x37,
	OPCODE_BRANCH = 0x63,
	OPCODE_JALR = 0x67,
	OPCODE_JAL = 0x6f,
};

/* Each of these encodes the low twelve bits of its value, which the CPU sign-extends. */
#define I_TYPE(opcode, function, to, from, value)                                                                      \
	((uint32_t)(value) << 20 | (from) << 15 | (function) << 12 | (to) << 7 | (opcode))
#define ADDI(to, from, value) I_TYPE(OPCODE_IMMEDIATE, 0, to, from, value)
#define ADDIW(to, from, value) I_TYPE(OPCODE_IMMEDIATE_32, 0, to, from, value)
#define SLLI(to, from, count) I_TYPE(OPCODE_IMMEDIATE, 1, to, from, count)
#define JALR(link, base, offset) I_TYPE(OPCODE_JALR, 0, link, base, offset)
#define LD(to, base, offset) I_TYPE(OPCODE_LOAD, 3, to, base, offset)
#define SD(from, base, offset) I_TYPE(OPCODE_STORE, 3, (offset)&31, base, ((offset) & ~31) | (from))

/* The upper 20 bits of the value, rounded so that adding its sign-extended low twelve bits gives the value. */
#define U_TYPE(opcode, to, value) ((((uint32_t)(value) + 0x800) & 0xfffff000) | (to) << 7 | (opcode))
#define LUI(to, value) U_TYPE(OPCODE_LUI, to, value)
#define AUIPC(to, value) U_TYPE(OPCODE_AUIPC, to, value)

static inline uint32_t half_at(const uint8_t *bytes)
{
	return bytes[0] | bytes[1] << 8;
}
