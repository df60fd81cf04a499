/* The length decoder against Zydis, and the vector searches against a plain one. */
#include "base/elf/eh_frame.h"
#include "rewriter/arch/x86_64/decode.h"
#include "rewriter/arch/x86_64/search.h"
#include "tests/unit/arch/x86_64/mapped_elf.h"

#include <Zydis/Zydis.h>
#include <stdlib.h>
#include <string.h>

static bool oracle(ZydisDecodedInstruction *expected, struct cursor code)
{
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	return ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, NULL, code.at, code.left, expected)) &&
	       strncmp(ZydisISAExtGetString(expected->meta.isa_ext), "KNC", 3) != 0;
}

static bool is_16_bit_branch(const ZydisDecodedInstruction *expected)
{
	return expected->raw.imm[0].is_relative && memchr(expected->raw.prefixes, 0x66, sizeof expected->raw.prefixes);
}

static bool agrees(const ZydisDecodedInstruction *expected, struct cursor code)
{
	struct instruction found;
	bool is_relative = expected->attributes & ZYDIS_ATTRIB_IS_RELATIVE;
	bool is_branch = expected->raw.imm[0].is_relative;
	ZydisInstructionCategory category = expected->meta.category;

	if (!x86_decode(&found, code.at, code.left) || found.length != expected->length)
		return false;
	if (code.left >= INSTRUCTION_LIMIT && x86_plain_length(code.at) &&
	    (x86_plain_length(code.at) != found.length || found.flow != FLOW_NEXT || is_relative))
		return false;
	if (is_relative != (found.reference != REFERS_NOWHERE) ||
	    (category == ZYDIS_CATEGORY_CALL) != (found.flow == FLOW_CALL))
		return false;
	if (category == ZYDIS_CATEGORY_RET && found.flow != FLOW_END)
		return false;
	if (expected->mnemonic == ZYDIS_MNEMONIC_JMP && found.flow != (is_branch ? FLOW_JUMP : FLOW_END))
		return false;
	return !is_relative ||
	       (found.displacement == (is_branch ? expected->raw.imm[0].value.s : expected->raw.disp.value) &&
	        found.displacement_at == (is_branch ? expected->raw.imm[0].offset : expected->raw.disp.offset));
}

/* Returns how many instructions have an EVEX prefix. Only tables in the text may hold a 16-bit branch. */
static size_t compare_library(const char *path)
{
	struct elf_file file = map_elf(path);
	struct frame_description function;
	ZydisDecodedInstruction expected;
	size_t count = 0, evex = 0;
	struct eh_frame table;
	Elf64_Shdr section;

	assert_true(elf_section_named(&file, ".text", &section) && eh_frame_open(&table, &file));
	for (struct cursor code = elf_section_bytes(&file, &section); code.left;) {
		bool is_valid = oracle(&expected, code);

		if (is_valid && !agrees(&expected, code) &&
		    !(is_16_bit_branch(&expected) && !eh_frame_find(&table, code.address, &function)))
			fail_msg("%s+0x%lx", path, code.address);
		count += is_valid;
		evex += is_valid && expected.encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX;
		cursor_skip(&code, is_valid ? expected.length : 1);
	}
	print_message("%s: %zu instructions, %zu of AVX-512\n", path, count, evex);
	assert_true(count > 50000);
	return evex;
}

TEST(agrees_on_every_instruction_of_real_libraries)
{
	assert_true(compare_library(LIBRARIES "libc.so.6") > 1000);
	assert_true(compare_library(LIBRARIES "libcrypto.so.3") > 1000);
	compare_library(LIBRARIES "libm.so.6");
	compare_library(LIBRARIES "libstdc++.so.6");
}

TEST(agrees_on_every_opcode_of_every_map)
{
	static const char *const leads[] = {
	        "",
	        "\x66",
	        "\x67",
	        "\x48",
	        "\x66\x48",
	        "\x48\x66",
	        "\x0f",
	        "\x66\x0f",
	        "\xf2\x0f",
	        "\xf3\x0f",
	        "\x0f\x38",
	        "\x66\x0f\x38",
	        "\x0f\x3a",
	        "\x66\x0f\x3a",
	        "\xc5\xf8",
	        "\xc5\xf9",
	        "\xc4\xe1\x79",
	        "\xc4\xe2\x79",
	        "\xc4\xe3\x79",
	        "\x62\xf1\x7d\x48",
	        "\x62\xf2\x7d\x48",
	        "\x62\xf3\x7d\x48",
	        "\x62\xf5\x7c\x48",
	        "\x62\xf6\x7d\x48",
	        "\x8f\xe8\x78",
	        "\x8f\xe9\x78",
	        "\x8f\xea\x78",
	};
	ZydisDecodedInstruction expected;
	uint8_t bytes[24];

	for (size_t lead = 0; lead < COUNT(leads); lead++) {
		size_t length = strlen(leads[lead]), valid = 0;

		/* As an index byte, 0x0d asks for a displacement; as the last byte of a 3DNow instruction, it is valid.
		 */
		memset(bytes, 0x0d, sizeof bytes);
		memcpy(bytes, leads[lead], length);
		for (unsigned pair = 0; pair <= 0xffff; pair++) {
			struct cursor code = {.at = bytes, .left = sizeof bytes};

			bytes[length] = pair >> 8;
			bytes[length + 1] = pair;
			if (!oracle(&expected, code) || is_16_bit_branch(&expected))
				continue;
			if (!agrees(&expected, code))
				fail_msg("lead %zu, then %04x", lead, pair);
			valid++;
		}
		assert_true(valid > 0);
	}
}

TEST(refuses_what_is_cut_off_too_long_or_ambiguous)
{
	const uint8_t *load = (const uint8_t *)"\x48\xb8\1\2\3\4\5\6\7\7";
	struct instruction found;
	uint8_t prefixed[40];

	for (size_t size = 0; size <= 10; size++)
		assert_int_equal(x86_decode(&found, load, size), size == 10);
	memset(prefixed, 0x66, sizeof prefixed);
	prefixed[15] = 0x90;
	assert_false(x86_decode(&found, prefixed, sizeof prefixed));
	assert_true(x86_decode(&found, prefixed + 1, sizeof prefixed - 1));
	assert_false(x86_decode(&found, (const uint8_t *)"\x66\xe8\0\0\0\0", 6));
}

static void check_search(size_t (*search)(const uint8_t *, size_t, uint32_t *, size_t))
{
	enum {
		PAGE = 4096,
		LONGEST = 300
	};
	uint8_t *page = mmap(NULL, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	uint32_t offsets[LONGEST];
	unsigned seed = 1;

	assert_int_equal(mprotect(page + PAGE, PAGE, PROT_NONE), 0);
	for (size_t size = 0; size < LONGEST; size++) {
		uint8_t *code = page + PAGE - size;
		size_t expected = 0;

		for (size_t i = 0; i < size; i++)
			code[i] = "\x0f\x05\x90"[rand_r(&seed) % 3];

		size_t count = search(code, size, offsets, LONGEST);

		for (size_t i = 0; i + 1 < size; i++)
			if (code[i] == 0x0f && code[i + 1] == 0x05)
				assert_int_equal(offsets[expected++], i);
		assert_int_equal(count, expected);
		assert_int_equal(search(code, size, offsets, 3), smaller(expected, 3));
	}
}

TEST(sse2_finds_every_pair_and_reads_no_further)
{
	check_search(search_with_sse2);
}

TEST(avx2_finds_every_pair_and_reads_no_further)
{
	assert_int_equal(search_has_avx2(), !!__builtin_cpu_supports("avx2"));
	if (!search_has_avx2())
		skip(); /* this CPU cannot run it */
	check_search(search_with_avx2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(agrees_on_every_instruction_of_real_libraries),
	        cmocka_unit_test(agrees_on_every_opcode_of_every_map),
	        cmocka_unit_test(refuses_what_is_cut_off_too_long_or_ambiguous),
	        cmocka_unit_test(sse2_finds_every_pair_and_reads_no_further),
	        cmocka_unit_test(avx2_finds_every_pair_and_reads_no_further),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
