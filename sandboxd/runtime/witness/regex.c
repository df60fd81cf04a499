#include "sandboxd/runtime/witness/regex.h"

#include "base/arena.h"
#include "policy/core/eval/image.h"
#include "policy/core/eval/regex.h"
#include "sandboxd/runtime/cpu/foreign.h"
#include "sandboxd/runtime/memory/sandbox.h"
#include "sandboxd/runtime/memory/zone.h"
#include "sandboxd/runtime/threads/cache.h"

#include <errno.h>
#include <string.h>

/* PCRE2 doubles its backtracking memory up to the limit, and an arena does not free the smaller blocks. */
#define MATCH_MEMORY (3 * REGEX_HEAP_LIMIT)

/* What a thread keeps for its matches. Few need more. */
#define USUAL_MATCH_MEMORY (64UL << 10)

static FROZEN pcre2_code **codes;

static void *take(size_t size, void *arena)
{
	struct arena *from = arena;
	size_t start = align_up(from->used, 16);

	/* Not arena_take(): clearing the memory would touch pages that a short match never uses. */
	if (size > from->size - start)
		return NULL;
	from->used = start + size;
	return from->base + start;
}

static void give_back(void *memory, void *arena)
{
	(void)memory;
	(void)arena;
}

static long decode(void *arena)
{
	const struct policy_image *policy = sandbox.policy;
	pcre2_general_context *memory = pcre2_general_context_create(take, give_back, arena);

	codes = take(policy->regex_count * sizeof(pcre2_code *), arena);
	if (!memory || !codes)
		return -ENOMEM;
	int32_t count =
	        pcre2_serialize_decode(codes, policy->regex_count, image_section(policy, SECTION_REGEXES), memory);
	return count == (int32_t)policy->regex_count ? 0 : -EINVAL;
}

int regex_start(void)
{
	const struct policy_image *policy = sandbox.policy;

	if (!policy->regex_count)
		return 0;
	struct arena arena = {
	        .size = align_up(policy->sections[SECTION_REGEXES].count + 32 * policy->regex_count + 1024, page_size)};
	arena.base = memory_map(arena.size);

	/* Without memory to match in, the program would start and then be refused its first call. */
	bool has_memory = arena.base && thread_cache(THREAD_CACHE_REGEX, USUAL_MATCH_MEMORY);
	long error = has_memory ? foreign_call(decode, &arena) : -ENOMEM;

	return (int)(error ? error : memory_freeze(arena.base, arena.size));
}

struct match {
	struct arena arena;
	uint32_t regex;
	const char *subject;
	size_t length;
};

static long run_match(void *context)
{
	struct match *match = context;
	pcre2_general_context *memory = pcre2_general_context_create(take, give_back, &match->arena);

	return regex_match(codes, memory, match->regex, match->subject, match->length);
}

static enum answer match_in(struct match *match, void *memory, size_t size)
{
	match->arena = (struct arena){memory, size, 0};
	return memory ? (enum answer)foreign_call(run_match, match) : ANSWER_UNKNOWN;
}

enum answer regex_answer(uint32_t regex, const char *subject, size_t length)
{
	struct match match = {.regex = regex, .subject = subject, .length = length};
	enum answer answer = match_in(&match, thread_cache(THREAD_CACHE_REGEX, USUAL_MATCH_MEMORY), USUAL_MATCH_MEMORY);

	if (answer != ANSWER_UNKNOWN)
		return answer;

	void *memory = memory_map(MATCH_MEMORY);

	answer = match_in(&match, memory, MATCH_MEMORY);
	memory_unmap(memory, MATCH_MEMORY);
	return answer;
}

/*
 * The C library functions that PCRE2 refers to. It allocates only through the contexts above. No pattern is compiled to
 * machine code, so defining its JIT entry here keeps the whole JIT out of the runtime.
 */
void *malloc(size_t size)
{
	(void)size;
	return NULL;
}

void free(void *ptr)
{
	(void)ptr;
}

int pcre2_jit_match(const pcre2_code *code, PCRE2_SPTR subject, PCRE2_SIZE length, PCRE2_SIZE start, uint32_t options,
                    pcre2_match_data *data, pcre2_match_context *context)
{
	(void)code, (void)subject, (void)length, (void)start, (void)options, (void)data, (void)context;
	return PCRE2_ERROR_JIT_BADOPTION;
}

/* Debian's build asks this before it tries the JIT. */
int _pcre2_jit_check_exec_8(void *code, uint32_t options);
int _pcre2_jit_check_exec_8(void *code, uint32_t options)
{
	(void)code, (void)options;
	return 0;
}

/* Only the conversion of glob patterns calls it, which the runtime does not use. */
const unsigned short **__ctype_b_loc(void);
const unsigned short **__ctype_b_loc(void)
{
	sandbox_kill();
}

_Noreturn void __stack_chk_fail(void);
void __stack_chk_fail(void)
{
	sandbox_kill();
}

void *__memcpy_chk(void *to, const void *from, size_t size, size_t room);
void *__memcpy_chk(void *to, const void *from, size_t size, size_t room)
{
	if (size > room)
		sandbox_kill();
	return memmove(to, from, size);
}
