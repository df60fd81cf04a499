/*
 * The length decoder reads nothing past its input, and agrees with Zydis on whatever both accept.
 *
 * Longest input: 48
 */
#include "rewriter/arch/x86_64/decode.h"

#include <Zydis/Zydis.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	ZydisDecodedInstruction expected;
	struct instruction instruction;
	ZydisDecoder decoder;

	if (!x86_decode(&instruction, bytes, size))
		return 0;
	x86_is_padding(bytes, instruction.length);
	if (!instruction.length || instruction.length > size || instruction.displacement_at >= instruction.length)
		abort();
	if (size >= INSTRUCTION_LIMIT && x86_plain_length(bytes) && x86_plain_length(bytes) != instruction.length)
		abort();
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	/* Zydis also knows the Xeon Phi coprocessor, whose instructions no x86-64 CPU runs. */
	if (ZYAN_FAILED(ZydisDecoderDecodeInstruction(&decoder, NULL, bytes, size, &expected)) ||
	    strncmp(ZydisISAExtGetString(expected.meta.isa_ext), "KNC", 3) == 0)
		return 0;
	if (expected.length != instruction.length)
		abort();
	return 0;
}
