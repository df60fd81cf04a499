/*
 * Decodes the length of an x86-64 instruction, and where control goes from it. In an opcode map whose instructions all
 * have the same layout, it does not check that the CPU defines the opcode. It rejects encodings whose length differs
 * between CPU makers.
 */
#include "rewriter/arch/x86_64/decode.h"

#include "rewriter/arch/x86_64/opcodes.h"

#include <string.h>

enum prefix {
	OPERAND_16 = 1,
	ADDRESS_32 = 2,
	REPEAT_NOT_EQUAL = 4,
	OPERAND_64 = 8
};

/* The decoder reads no further than this, whatever the bytes. */
enum {
	READ_LIMIT = 32
};

struct decoder {
	struct instruction *instruction;
	const uint8_t *next;
	unsigned prefixes;
};

/* A REX prefix counts only if it comes last. */
static inline unsigned add_prefix(unsigned prefixes, uint8_t byte)
{
	prefixes &= ~OPERAND_64;
	if ((byte & 0xf0) == 0x40)
		return prefixes | (byte & OPERAND_64);
	return prefixes | (byte == 0x66) * OPERAND_16 | (byte == 0x67) * ADDRESS_32 | (byte == 0xf2) * REPEAT_NOT_EQUAL;
}

static inline bool is_16_bit(const struct decoder *decoder)
{
	return (decoder->prefixes & (OPERAND_16 | OPERAND_64)) == OPERAND_16;
}

/* For an instruction that must run at its original address, and so cannot move to a trampoline. */
static inline unsigned transfer(struct decoder *decoder, unsigned form, enum flow flow)
{
	decoder->instruction->flow = flow;
	decoder->instruction->is_movable = false;
	return form;
}

/*
 * For a relative branch or call. With a 16-bit operand size it is rejected: AMD honours that size, and Intel does not.
 */
static inline unsigned relative(struct decoder *decoder, unsigned form, enum flow flow, bool is_movable)
{
	decoder->instruction->flow = flow;
	decoder->instruction->is_movable = is_movable;
	decoder->instruction->reference = (form & IMMEDIATE) == IB ? REFERS_NEAR : REFERS_FAR;
	return is_16_bit(decoder) ? XX : form;
}

/* Handles the one-byte opcodes that the table marks ODD: control transfers, and those that need a second look. */
static inline unsigned refine_primary(struct decoder *decoder, uint8_t opcode, unsigned form)
{
	unsigned extension = *decoder->next >> 3 & 7;

	switch (opcode) {
	case 0x70 ... 0x7f:
		return relative(decoder, form, FLOW_BRANCH, true);
	case 0xe0 ... 0xe3: /* loop and jrcxz have no long form */
		return relative(decoder, form, FLOW_BRANCH, false);
	case 0xe8:
		return relative(decoder, form, FLOW_CALL, false);
	case 0xe9:
	case 0xeb:
		return relative(decoder, form, FLOW_JUMP, false);
	case 0xc7: /* xbegin, or mov */
		return *decoder->next == 0xf8 ? relative(decoder, form, FLOW_BRANCH, false) : form;
	case 0xf6: /* test alone has an immediate */
		return extension < 2 ? MB : RM;
	case 0xf7:
		return extension < 2 ? MZ : RM;
	case 0xff:
		if (extension < 2 || extension > 5)
			return extension == 7 ? XX : form;
		return transfer(decoder, form, extension < 4 ? FLOW_CALL : FLOW_END);
	case 0xc2 ... 0xc3:
	case 0xca ... 0xcc:
	case 0xcf:
	case 0xf4:
		return transfer(decoder, form, FLOW_END);
	case 0xcd:
		return transfer(decoder, form, FLOW_SYSTEM_CALL);
	default: /* x87 instructions store their address, and the others affect CPU traps that report it */
		return transfer(decoder, form, FLOW_NEXT);
	}
}

static inline unsigned refine_secondary(struct decoder *decoder, uint8_t opcode, unsigned form)
{
	switch (opcode) {
	case 0x80 ... 0x8f:
		return relative(decoder, form, FLOW_BRANCH, true);
	case 0x05:
		return transfer(decoder, form, FLOW_SYSTEM_CALL);
	case 0x00 ... 0x01: /* system instructions */
		return transfer(decoder, form, FLOW_NEXT);
	case 0x78: /* extrq and insertq, or vmread */
		return decoder->prefixes & (OPERAND_16 | REPEAT_NOT_EQUAL) ? RM | IW : RM;
	default:
		return transfer(decoder, form, FLOW_END);
	}
}

/* VEX, EVEX and XOP: `payload` bytes, one of which names the map, and then the opcode. */
static inline unsigned vector_form(struct decoder *decoder, unsigned payload, unsigned map)
{
	uint8_t opcode = decoder->next[payload];

	decoder->next += payload + 1;
	switch (map) {
	case 1:
		if (opcode == 0x77) /* vzeroupper */
			return NO;
		return secondary_forms[opcode] == MB ? MB : RM;
	case 2:
	case 5:
	case 6:
	case 9:
		return RM;
	case 3:
	case 8:
		return MB;
	case 10:
		return RM | ID;
	default:
		return XX;
	}
}

static inline unsigned escaped_form(struct decoder *decoder, uint8_t escape)
{
	uint8_t first = *decoder->next;
	unsigned map = first & 0x1f;

	switch (escape) {
	case 0xc5:
		return vector_form(decoder, 1, 1);
	case 0xc4:
		return map <= 3 ? vector_form(decoder, 2, map) : XX;
	case 0x62:
		return vector_form(decoder, 3, first & 7);
	case 0x8f: /* XOP, or pop */
		return map >= 8 ? vector_form(decoder, 2, map) : RM;
	default:
		break;
	}

	unsigned form = secondary_forms[first];

	decoder->next += form == ES ? 2 : 1;
	if (form == ES)
		return first == 0x3a ? MB : RM;
	return form & ODD ? refine_secondary(decoder, first, form) : form;
}

static inline void skip_operand(struct decoder *decoder, const uint8_t *start)
{
	static const uint8_t displacement_sizes[4] = {0, 1, 4, 0};
	uint8_t modrm = decoder->next[0];
	unsigned mode = modrm >> 6;
	bool has_index = (mode != 3) & ((modrm & 7) == 4);
	bool has_no_base = (mode == 0) & ((decoder->next[has_index] & 7) == 5);

	decoder->next += 1 + has_index;
	if ((modrm & 0xc7) == 5) {
		decoder->instruction->reference = REFERS_OPERAND;
		decoder->instruction->displacement_at = decoder->next - start;
		decoder->instruction->is_movable &= !(decoder->prefixes & ADDRESS_32);
	}
	decoder->next += displacement_sizes[mode] + 4 * has_no_base;
}

static inline unsigned immediate_size(const struct decoder *decoder, unsigned immediate)
{
	if (immediate <= ID)
		return immediate;
	if (immediate == IA)
		return decoder->prefixes & ADDRESS_32 ? 4 : 8;
	if (immediate == IV && (decoder->prefixes & OPERAND_64))
		return 8;
	return is_16_bit(decoder) ? 2 : 4;
}

static inline void read_displacement(struct instruction *instruction, const uint8_t *bytes)
{
	if (instruction->reference == REFERS_NEAR) {
		instruction->displacement_at = instruction->length - 1;
		instruction->displacement = (bytes[instruction->displacement_at] ^ 0x80) - 0x80;
		return;
	}
	if (instruction->reference == REFERS_FAR)
		instruction->displacement_at = instruction->length - 4;
	__builtin_memcpy(&instruction->displacement, bytes + instruction->displacement_at, 4);
}

static bool decode(struct instruction *instruction, const uint8_t *bytes)
{
	struct decoder decoder = {instruction, bytes + 1, 0};
	uint8_t opcode = *bytes;
	unsigned form = primary_forms[opcode];

	*instruction = (struct instruction){.is_movable = true};
	for (; form == PF; form = primary_forms[opcode]) {
		if (decoder.next - bytes == INSTRUCTION_LIMIT)
			return false;
		decoder.prefixes = add_prefix(decoder.prefixes, opcode);
		opcode = *decoder.next++;
	}
	if (form == ES)
		form = escaped_form(&decoder, opcode);
	else if (form & ODD)
		form = refine_primary(&decoder, opcode, form);
	if (form & RM)
		skip_operand(&decoder, bytes);
	instruction->length = decoder.next - bytes + immediate_size(&decoder, form & IMMEDIATE);
	if (form == XX || instruction->length > INSTRUCTION_LIMIT)
		return false;
	if (instruction->reference != REFERS_NOWHERE)
		read_displacement(instruction, bytes);
	return true;
}

bool x86_decode(struct instruction *instruction, const uint8_t *bytes, size_t available)
{
	if (available >= READ_LIMIT)
		return decode(instruction, bytes);

	uint8_t padded[READ_LIMIT] = {0};

	memcpy(padded, bytes, available);
	return decode(instruction, padded) && instruction->length <= available;
}

/* Assemblers pad with int3, nop, or the long nop with an operand of zeros, after any number of 66 and 2e prefixes. */
bool x86_is_padding(const uint8_t *bytes, size_t length)
{
	for (; length > 1 && (*bytes == 0x66 || *bytes == 0x2e); length--)
		bytes++;
	if (length == 1)
		return *bytes == 0x90 || *bytes == 0xcc;
	if (length < 3 || bytes[0] != 0x0f || bytes[1] != 0x1f)
		return false;
	while (length > 3 && !bytes[length - 1])
		length--;
	return length == 3;
}
