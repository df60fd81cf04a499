/*
 * Patches a copy of this program, and single-steps the samples in it from every original instruction start. At each
 * step, the registers and the address that the translations give must be ones that the unpatched code passes through.
 */
#include "rewriter/arch/x86_64/decode.h"
#include "tests/unit/arch/x86_64/mapped_elf.h"
#include "tests/unit/arch/x86_64/rewrite_samples.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

enum {
	DISPATCHER = 0x5000,
	TRAP_FLAG = 0x100,
	ISLAND_ROOM = 1 << 16,
	STEP_LIMIT = 256
};

struct step {
	uintptr_t offset; /* in the file */
	greg_t rax, rdx, rsi, rdi, rsp, flags;
};

struct trace {
	struct step steps[STEP_LIMIT];
	size_t count, dispatched, trapped;
};

extern const uint8_t __ehdr_start[];
static struct elf_file original;
static struct rewrite rewrite;
static struct translation *translations;
static uint8_t *patched, *island;
static const uint8_t *running;
static struct trace trace;

void single_step(const uint8_t *start, long first_argument);
extern const uint8_t single_step_end[];
__asm__(".pushsection .text; single_step: mov %rdi, %r8; mov %rsi, %rdi; mov $110, %eax; xor %edx, %edx; xor %ecx, "
        "%ecx;"
        "test %edi, %edi; pushf; orl $0x100, (%rsp); popf; call *%r8; single_step_end: ret; .popsection");

static int64_t result_of(uint32_t number)
{
	return number == 111 ? -ENOSYS : (int64_t)number + 4000;
}

static bool constant_result(uint32_t number, int64_t *result)
{
	*result = result_of(number);
	return number != 39;
}

static uintptr_t native_address(uintptr_t address)
{
	for (size_t i = 0; i < rewrite.translation_count; i++)
		if (address - rewrite.translations[i].start < rewrite.translations[i].size)
			return rewrite.translations[i].native;
	return address;
}

static void record(const greg_t *registers)
{
	struct step step = {native_address(registers[REG_RIP]) - (uintptr_t)running,
	                    registers[REG_RAX],
	                    registers[REG_RDX],
	                    registers[REG_RSI],
	                    registers[REG_RDI],
	                    registers[REG_RSP],
	                    registers[REG_EFL]};

	if (trace.count == STEP_LIMIT)
		abort();
	if (!trace.count || memcmp(&step, &trace.steps[trace.count - 1], sizeof step) != 0)
		trace.steps[trace.count++] = step;
}

/* Stands in for both the kernel and the dispatcher. */
static void on_step(int number __attribute__((unused)), siginfo_t *info __attribute__((unused)), void *context)
{
	greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;

	for (;; registers[REG_RAX] = result_of(registers[REG_RAX])) {
		if (registers[REG_RIP] == (greg_t)single_step_end) {
			registers[REG_EFL] &= ~TRAP_FLAG;
			return;
		}
		if (registers[REG_RIP] == DISPATCHER) {
			registers[REG_RIP] = registers[REG_RCX];
			trace.dispatched++;
			continue;
		}
		record(registers);
		if (memcmp((const void *)registers[REG_RIP], "\x0f\x05", 2) != 0)
			return;
		registers[REG_RIP] += 2;
		registers[REG_RCX] = registers[REG_RIP];
		trace.trapped++;
	}
}

__attribute__((noinline)) static struct trace trace_from(const uint8_t *image, size_t offset, long argument)
{
	running = image;
	trace = (struct trace){0};
	single_step(image + offset, argument);
	return trace;
}

/* The linker gives code the same offset in the file as in memory. */
static size_t offset_of(const uint8_t *code)
{
	return code - __ehdr_start;
}

/* Memory for one patch list, which is in use until the test ends. */
static struct arena scratch_for(const struct code *code)
{
	size_t size = rewrite_scratch_size(code);

	return (struct arena){mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), size, 0};
}

static void patch_copy(bool island_above, bool with_constants)
{
	const struct rewrite_target target = {DISPATCHER, with_constants ? constant_result : NULL};
	size_t size = align_up(original.size, ISLAND_ROOM);
	uint8_t *room = mmap(NULL, size + 2 * ISLAND_ROOM, PROT_READ | PROT_WRITE | PROT_EXEC,
	                     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	Elf64_Phdr segment;

	patched = memcpy(room + ISLAND_ROOM, original.bytes, original.size);
	island = island_above ? patched + size : room;
	assert_true(elf_code_segment(&original, offset_of(single_step_end), &segment));

	struct code code = {.file = &original,
	                    .offset = segment.p_offset,
	                    .start = patched + segment.p_offset,
	                    .size = segment.p_filesz,
	                    .cpu = &cpu_x86_64};
	struct arena scratch = scratch_for(&code);

	assert_int_equal(rewrite_list_patches(&rewrite, &code, &(struct arena){scratch.base, 64, 0}), -ENOMEM);
	assert_int_equal(rewrite_list_patches(&rewrite, &code, &scratch), 0);
	assert_in_range((uintptr_t)island, rewrite.islands->low, rewrite.islands->high - rewrite.islands->size);
	assert_true(rewrite.islands->high - rewrite.islands->low < UINT32_MAX);
	rewrite.islands->start = island;
	free(translations);
	translations = calloc(rewrite.translation_count, sizeof *translations);
	rewrite.translations = translations;
	rewrite_emit(&rewrite, &target);
	rewrite_apply(&rewrite);
	for (size_t i = 1; i < rewrite.translation_count; i++)
		assert_true(rewrite.translations[i - 1].start + rewrite.translations[i - 1].size <=
		            rewrite.translations[i].start);
}

/* A constant call leaves out one step, that at the site. */
static void compare_from(const struct sample *sample, size_t offset, long argument, bool with_constants)
{
	struct trace native = trace_from(original.bytes, offset, argument);
	struct trace found = trace_from(patched, offset, argument);
	size_t next = 0, constants = native.trapped - found.trapped - found.dispatched;

	for (size_t i = 0; i < native.count && next < found.count; i++)
		next += memcmp(&native.steps[i], &found.steps[next], sizeof(struct step)) == 0;
	if (next != found.count || found.count + constants != native.count || (constants && !with_constants))
		fail_msg("%s+%zu differs at step %zu", sample->name, offset - offset_of(sample->start), next);
	if (offset == offset_of(sample->start) && !sample->routes[strspn(sample->routes, "JHU")] && found.trapped)
		fail_msg("%s meets the trap", sample->name);
}

static void compare_samples(bool island_above, bool with_constants)
{
	struct instruction instruction;

	patch_copy(island_above, with_constants);
	for (const struct sample *sample = __start_samples; sample < __stop_samples; sample++) {
		for (const uint8_t *at = sample->start; at < sample->data; at += instruction.length) {
			assert_true(x86_decode(&instruction, at, sample->data - at));
			compare_from(sample, offset_of(at), 0, with_constants);
			compare_from(sample, offset_of(at), 1000, with_constants);
		}
	}
}

TEST(every_start_does_what_it_did)
{
	compare_samples(true, false);
	compare_samples(false, false);
}

TEST(constant_calls_skip_the_dispatcher)
{
	const struct sample *number = __start_samples;

	compare_samples(true, true);
	while (strcmp(number->name, "number_after_others") != 0)
		number++;

	struct trace found = trace_from(patched, offset_of(number->start), 0);

	assert_int_equal(found.dispatched, 1);
	assert_int_equal(found.steps[found.count - 1].rax, result_of(110));
}

TEST(sites_get_their_routes_and_data_is_untouched)
{
	patch_copy(true, false);
	for (const struct sample *sample = __start_samples; sample < __stop_samples; sample++) {
		char routes[8] = "";

		for (size_t i = 0, count = 0; i < rewrite.found; i++)
			if ((size_t)(rewrite.code + rewrite.sites[i].offset - patched) - offset_of(sample->start) <
			    (size_t)(sample->end - sample->start))
				routes[count++] = "UNRTOSJHP"[rewrite.sites[i].route];
		if (strcmp(routes, sample->routes) != 0)
			fail_msg("%s has the routes %s", sample->name, routes);
		if (*sample->data != 0xcc)
			assert_memory_equal(patched + offset_of(sample->data), sample->data,
			                    sample->end - sample->data);
	}
}

static struct rewrite patch_list_with(const struct elf_file *file, const struct cpu *cpu)
{
	Elf64_Phdr segment = {0};
	struct rewrite list;

	for (size_t i = 0; !(segment.p_flags & PF_X); i++)
		assert_true(elf_segment(file, i, &segment));

	struct code code = {.file = file,
	                    .offset = segment.p_offset,
	                    .start = (uint8_t *)file->bytes + segment.p_offset,
	                    .size = segment.p_filesz,
	                    .cpu = cpu};
	struct arena scratch = scratch_for(&code);

	assert_int_equal(rewrite_list_patches(&list, &code, &scratch), 0);
	return list;
}

TEST(shortcuts_change_no_patch)
{
	static const char *const paths[] = {LIBRARIES "libc.so.6", LIBRARIES "ld-linux-x86-64.so.2",
	                                    "/lib/ld-musl-x86_64.so.1"};
	struct cpu thorough = cpu_x86_64;

	thorough.plain_length = NULL;
	thorough.follow_fast = NULL;
	thorough.drop_false_matches = NULL;
	for (size_t i = 0; i < COUNT(paths); i++) {
		struct elf_file file = map_elf(paths[i]);
		struct rewrite quick = patch_list_with(&file, &cpu_x86_64), slow = patch_list_with(&file, &thorough);
		size_t size = rewrite_packed_size(&slow);
		void *found = malloc(size), *expected = malloc(size);

		assert_int_not_equal(size, 0);
		assert_int_equal(rewrite_packed_size(&quick), size);
		rewrite_pack(&quick, found);
		rewrite_pack(&slow, expected);
		assert_memory_equal(found, expected, size);
		free(found);
		free(expected);
	}
}

int main(void)
{
	const struct sigaction action = {.sa_sigaction = on_step, .sa_flags = SA_SIGINFO};
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(sites_get_their_routes_and_data_is_untouched),
	        cmocka_unit_test(every_start_does_what_it_did),
	        cmocka_unit_test(constant_calls_skip_the_dispatcher),
	        cmocka_unit_test(shortcuts_change_no_patch),
	};

	original = map_elf("/proc/self/exe");
	sigaction(SIGTRAP, &action, NULL);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
