/* Symbols and unwind tables, on this process's own files. */
#include "base/elf/symbols.h"
#include "base/elf/unwind.h"
#include "tests/unit/arch/x86_64/mapped_elf.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

enum {
	RSP = 7,
	RIP = 16,
	DEPTH_LIMIT = 64
};

static bool read_own(uint64_t address, void *copy, size_t size)
{
	if (address < 4096)
		return false;
	memcpy(copy, (const void *)address, size);
	return true;
}

/* A sanitizer puts functions of its own before the C library's. */
static void *libc_function(const char *name)
{
	return dlsym(dlopen("libc.so.6", RTLD_LAZY), name);
}

static uint64_t address_in_libc(const char *name)
{
	void *function = libc_function(name);
	Dl_info object;

	assert_true(dladdr(function, &object));
	return (char *)function - (char *)object.dli_fbase;
}

static void check_names(const struct elf_file *libc)
{
	uint64_t inside = address_in_libc("write") + 3;
	struct symbol symbol;
	char soname[16];

	assert_true(symbol_names(libc, inside, "write") && symbol_names(libc, inside, "__write"));
	assert_false(symbol_names(libc, inside, "writ") || symbol_names(libc, inside, "writev"));
	assert_true(symbol_at(libc, inside, &symbol));
	assert_int_equal(symbol.start, inside - 3);
	assert_int_equal(symbol.name.left, 5);
	assert_memory_equal(symbol.name.at, "write", 5);
	assert_true(symbol_exists(libc, "pthread_cond_wait"));
	assert_false(symbol_exists(libc, "no_such_function"));
	assert_true(elf_soname(libc, -1, soname, sizeof soname));
	assert_string_equal(soname, "libc.so.6");
	assert_false(elf_soname(libc, -1, soname, strlen(soname)));
}

TEST(names_functions_with_and_without_section_headers)
{
	struct elf_file libc = map_elf(LIBRARIES "libc.so.6");

	check_names(&libc);
	libc.header.e_shnum = 0;
	check_names(&libc);
}

static void *expected[DEPTH_LIMIT], *found[DEPTH_LIMIT];
static int (*libc_backtrace)(void **, int);
static int expected_depth, found_depth, signal_frames;

static void unwind_from(const greg_t *registers)
{
	static const int order[] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
	                            REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
	struct unwind_state state = {.read = read_own};
	struct unwind_row row = {0};
	Dl_info object;

	for (size_t i = 0; i < COUNT(order); i++)
		state.values[i] = registers[order[i]];
	while (found_depth < DEPTH_LIMIT && dladdr((void *)state.values[RIP], &object)) {
		struct elf_file file = map_elf(object.dli_fname);
		uint64_t address = state.values[RIP] - (uintptr_t)object.dli_fbase - !row.is_signal_frame;

		found[found_depth++] = (void *)state.values[RIP];
		if (!unwind_row_at(&file, address, &row) || row.columns[RIP].kind == UNWIND_UNDEFINED ||
		    !unwind_apply(&row, &state, RSP))
			return;
		signal_frames += row.is_signal_frame;
	}
}

static void on_signal(int number __attribute__((unused)))
{
	ucontext_t context;

	/* qsort may compare more than once. */
	found_depth = signal_frames = 0;
	expected_depth = libc_backtrace(expected, DEPTH_LIMIT);
	getcontext(&context);
	unwind_from(context.uc_mcontext.gregs);
}

/* A realigned frame of variable size is described by expressions. */
__attribute__((noinline)) static int raise_from_odd_frame(const void *size, const void *unused __attribute__((unused)))
{
	_Alignas(256) volatile char aligned[256];
	volatile char *variable = __builtin_alloca(*(const size_t *)size);

	aligned[0] = variable[0] = 1;
	return raise(SIGUSR1) + aligned[0];
}

TEST(unwinds_as_the_compilers_own_unwinder_does)
{
	size_t sizes[2] = {100, 100};

	libc_backtrace = libc_function("backtrace");
	libc_backtrace(expected, 1);
	sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal}, NULL);
	qsort(sizes, 2, sizeof *sizes, raise_from_odd_frame);
	assert_true(expected_depth > 8);
	assert_int_equal(signal_frames, 1);
	assert_int_equal(found_depth, expected_depth);
	assert_memory_equal(found + 1, expected + 1, (found_depth - 1) * sizeof *found);
}

/* Each entry pushes its number in the instruction that ends 11 bytes in. */
TEST(unwinds_a_procedure_linkage_table)
{
	const uint64_t stack[] = {111, 222};
	struct elf_file libc = map_elf(LIBRARIES "libc.so.6");
	struct unwind_row row;
	Elf64_Shdr table;

	assert_true(elf_section_named(&libc, ".plt", &table));
	for (unsigned offset = 0; offset < 16; offset++) {
		struct unwind_state frame = {.values = {[RSP] = (uintptr_t)stack, [RIP] = table.sh_addr + 32 + offset},
		                             .read = read_own};

		assert_true(unwind_row_at(&libc, frame.values[RIP], &row) && unwind_apply(&row, &frame, RSP));
		assert_int_equal(frame.values[RIP], stack[offset >= 11]);
	}
}

static bool evaluate(const char *code, size_t size, uint64_t *result)
{
	const struct unwind_rule rule = {.expression = (const uint8_t *)code, .expression_size = size};
	const struct unwind_state frame = {.values[3] = 1000, .read = read_own};

	return unwind_evaluate(&rule, &frame, NULL, result);
}

#define YIELDS(code, value) assert_true(evaluate(code, sizeof(code) - 1, &result) && result == (uint64_t)(value))
#define FAILS(code) assert_false(evaluate(code, sizeof(code) - 1, &result))

TEST(evaluates_expressions_and_refuses_bad_ones)
{
	uint64_t result;

	YIELDS("\x73\x78", 992);                           /* rbx - 8 */
	YIELDS("\x09\xf9\x32\x1b", -3);                    /* -7 / 2 */
	YIELDS("\x31\x32\x33\x17\x1c\x1e", -3);            /* 1 2 3, rotated to 3 1 2: 3 * (1 - 2) */
	YIELDS("\x35\x31\x1c\x12\x28\xfa\xff\x23\x09", 9); /* counts 5 down to 0, and adds 9 */
	YIELDS("\x31\x08\x3f\x24\x09\xff\x1b", INT64_MIN); /* the least number / -1 */
	FAILS("");
	FAILS("\x22");             /* adds nothing to nothing */
	FAILS("\x31\x30\x1b");     /* 1 / 0 */
	FAILS("\x30\x06");         /* reads address 0 */
	FAILS("\x31\x2f\xfd\xff"); /* loops for ever */
	FAILS("\x31\x2f\x10\x00"); /* jumps out */
	FAILS("\x0e\x01");         /* a constant cut off */
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(names_functions_with_and_without_section_headers),
	        cmocka_unit_test(unwinds_as_the_compilers_own_unwinder_does),
	        cmocka_unit_test(unwinds_a_procedure_linkage_table),
	        cmocka_unit_test(evaluates_expressions_and_refuses_bad_ones),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
