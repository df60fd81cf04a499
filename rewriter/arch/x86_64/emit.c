/* Writes x86-64's trampolines, the translations of their addresses, and the patches that jump to them. */
#include "rewriter/arch/x86_64/patch.h"

#include <string.h>

enum {
	SHORT_JUMP = 0xeb,
	JUMP = 0xe9,
};

struct emitter {
	struct rewrite *rewrite;
	const struct rewrite_target *target;
	uint8_t *next;
};

#define PUT(at, ...) put_bytes(at, (const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__}))

static inline uint8_t *put_bytes(uint8_t *at, const void *bytes, size_t size)
{
	__builtin_memcpy(at, bytes, size);
	return at + size;
}

/* Writes the 32-bit displacement to `target`, which must be the last field of its instruction. */
static uint8_t *put_displacement(uint8_t *at, uintptr_t target)
{
	uint32_t displacement = target - (uintptr_t)(at + sizeof displacement);

	return put_bytes(at, &displacement, sizeof displacement);
}

static uint8_t *put_jump(uint8_t *at, const uint8_t *target)
{
	return put_displacement(PUT(at, JUMP), (uintptr_t)target);
}

static void put_short_jump(uint8_t *at, const uint8_t *target)
{
	PUT(at, SHORT_JUMP, target - (at + SHORT_JUMP_SIZE));
}

/* Moves on to `end`, and notes that a thread in the bytes just written would be at `native` in the unpatched code. */
static void advance(struct emitter *emitter, uint8_t *end, const uint8_t *native)
{
	struct rewrite *rewrite = emitter->rewrite;

	rewrite->translations[rewrite->translation_count++] = (struct translation){
	        (uintptr_t)emitter->next, (uintptr_t)native, end - emitter->next, TRANSLATION_PLAIN};
	emitter->next = end;
}

static void emit_moved(struct emitter *emitter, const uint8_t *native, const struct instruction *instruction)
{
	uintptr_t target = (uintptr_t)native + instruction->length + instruction->displacement;
	uint8_t *at = emitter->next;

	if (instruction->flow == FLOW_BRANCH) {
		uint8_t condition = native[instruction->displacement_at - 1] & 0x0f;

		put_displacement(PUT(at, 0x0f, 0x80 | condition), target);
	} else {
		memcpy(at, native, instruction->length);
		if (instruction->reference == REFERS_OPERAND) {
			uint32_t displacement = target - (uintptr_t)(at + instruction->length);

			put_bytes(at + instruction->displacement_at, &displacement, sizeof displacement);
		}
	}
	advance(emitter, at + moved_size(instruction), native);
}

/*
 * The jump to the dispatcher changes only rcx and r11, which `syscall` destroys too. So a thread that is interrupted
 * anywhere in it can be shown as standing at the site.
 */
static void emit_dispatch(struct emitter *emitter, const uint8_t *site)
{
	uint8_t *at = emitter->next;

	at = put_displacement(PUT(at, 0x48, 0x8d, 0x0d), (uintptr_t)site + SITE_SIZE); /* lea resume(%rip), %rcx */
	at = put_bytes(PUT(at, 0x49, 0xbb), &emitter->target->dispatcher, 8);          /* movabs $dispatcher, %r11 */
	advance(emitter, PUT(at, 0x41, 0xff, 0xe3), site);                             /* jmp *%r11 */
}

/* Replaces both the load of the call's number, at `native`, and the call itself with a load of the result. */
static void emit_constant(struct emitter *emitter, const uint8_t *native, const uint8_t *site, int64_t result)
{
	uint8_t *at = emitter->next;

	if (result == (uint32_t)result)
		at = put_bytes(PUT(at, 0xb8), &result, 4); /* mov $result, %eax */
	else
		at = put_bytes(PUT(at, 0x48, 0xb8), &result, 8); /* movabs $result, %rax */
	advance(emitter, at, native);
	advance(emitter, put_jump(at, site + SITE_SIZE), site + SITE_SIZE);
}

/*
 * Copies one instruction to the trampoline. It must end by `end`, and its copy must fit below `limit`. Both are checked
 * again here, because the file may have changed since the patch was chosen.
 */
static bool move_next(struct emitter *emitter, const uint8_t **native, const uint8_t *end, const uint8_t *limit)
{
	struct instruction instruction;

	if (!x86_decode(&instruction, *native, end - *native) || emitter->next + moved_size(&instruction) > limit)
		return false;
	emit_moved(emitter, *native, &instruction);
	*native += instruction.length;
	return true;
}

static void emit_for_jump(struct emitter *emitter, const struct patch *patch)
{
	const struct rewrite_target *target = emitter->target;
	const uint8_t *native = emitter->rewrite->code + patch->donor;
	const uint8_t *site = emitter->rewrite->code + patch->site;
	uint32_t number;
	int64_t result;

	for (unsigned i = 0; i < patch->moved; i++) {
		if (target->constant_result && loads_number(native, site - native, &number) &&
		    target->constant_result(number, &result)) {
			emit_constant(emitter, native, site, result);
			return;
		}
		if (!move_next(emitter, &native, site, patch->trampoline + patch->moved_size))
			return;
	}
	emit_dispatch(emitter, site);
}

/* If the hop evicts its donor, the donor's copy follows the jump to the dispatcher. */
static void emit_for_hop(struct emitter *emitter, const struct patch *patch)
{
	const uint8_t *native = emitter->rewrite->code + patch->donor;

	emit_dispatch(emitter, emitter->rewrite->code + patch->site);
	if (patch->moved &&
	    move_next(emitter, &native, native + patch->donor_length, emitter->next + patch->moved_size))
		advance(emitter, put_jump(emitter->next, native), native);
}

static void add_hop_translations(struct rewrite *rewrite)
{
	for (const struct patch *patch = rewrite->patches; patch < rewrite->patches + rewrite->patched; patch++) {
		if (patch->kind == PATCH_JUMP)
			continue;

		struct translation translation = {(uintptr_t)rewrite->code + hop_offset(patch),
		                                  (uintptr_t)rewrite->code + patch->site, JUMP_SIZE, TRANSLATION_PLAIN};
		size_t position = rewrite->translation_count++;

		for (; position && rewrite->translations[position - 1].start > translation.start; position--)
			rewrite->translations[position] = rewrite->translations[position - 1];
		rewrite->translations[position] = translation;
	}
}

void x86_emit(struct rewrite *rewrite, const struct rewrite_target *target)
{
	uint8_t *island = rewrite->islands->start;
	bool island_is_above = (uintptr_t)island > (uintptr_t)rewrite->code;

	if (!island)
		rewrite->patched = 0;
	if (!rewrite->patched)
		return;
	rewrite->returns = rewrite->resumes;
	memset(island, BREAKPOINT, rewrite->islands->size);
	if (island_is_above)
		add_hop_translations(rewrite);
	for (struct patch *patch = rewrite->patches; patch < rewrite->patches + rewrite->patched; patch++) {
		struct emitter emitter = {rewrite, target, island};

		patch->trampoline = island;
		if (patch->kind == PATCH_JUMP)
			emit_for_jump(&emitter, patch);
		else
			emit_for_hop(&emitter, patch);
		island += trampoline_size(patch);
	}
	if (!island_is_above)
		add_hop_translations(rewrite);
}

void x86_apply(const struct rewrite *rewrite)
{
	for (size_t i = 0; i < rewrite->patched; i++) {
		const struct patch *patch = &rewrite->patches[i];
		uint8_t *donor = rewrite->code + patch->donor;
		uint8_t *hop = rewrite->code + hop_offset(patch);

		if (patch->kind == PATCH_JUMP) {
			put_jump(donor, patch->trampoline);
			continue;
		}
		if (patch->kind == PATCH_HOP_IN_EVICTED)
			put_jump(donor, patch->trampoline + DISPATCH_SIZE);
		else if (patch->kind == PATCH_HOP_IN_PADDING)
			put_short_jump(donor, donor + patch->donor_length);
		put_jump(hop, patch->trampoline);
		put_short_jump(rewrite->code + patch->site, hop);
	}
}
