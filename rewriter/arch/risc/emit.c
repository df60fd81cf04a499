/* Writes trampolines, their detours, and the jumps that lead to them. */
#include "rewriter/arch/risc/patch.h"

#include <string.h>

enum {
	MOST_WORDS = 8
};

struct emitter {
	struct rewrite *rewrite;
	uint8_t *next;
};

static void put_word(uint8_t *at, uint32_t word)
{
	__builtin_memcpy(at, &word, sizeof word);
}

/* Writes a stretch of the trampoline in which a thread would natively stand at `native`. */
static void put(struct emitter *emitter, const uint32_t *words, size_t count, uintptr_t native, enum detour_kind kind)
{
	struct rewrite *rewrite = emitter->rewrite;

	rewrite->detours[rewrite->detour_count++] =
	        (struct detour){(uintptr_t)emitter->next, native, count * WORD_SIZE, kind};
	for (size_t i = 0; i < count; i++, emitter->next += WORD_SIZE)
		put_word(emitter->next, words[i]);
}

static bool constant_of(const struct rewrite_target *target, const struct patch *patch, int64_t *result)
{
	return patch->number != NUMBER_UNKNOWN && target->constant_result &&
	       target->constant_result(patch->number, result) && *result == (int32_t)*result;
}

static void emit_trampoline(struct emitter *emitter, const struct rewrite_target *target, size_t index)
{
	struct rewrite *rewrite = emitter->rewrite;
	const struct trampoline_form *form = rewrite->cpu->form;
	struct patch *patch = &rewrite->patches[index];
	uintptr_t site = (uintptr_t)rewrite->code + patch->site->offset, resume = site + WORD_SIZE;
	uint32_t words[MOST_WORDS];
	int64_t result;

	patch->trampoline = emitter->next;
	put(emitter, form->save, form->save_words, site, DETOUR_SAVING);
	if (constant_of(target, patch, &result)) {
		form->fold(words, patch->number, (int32_t)result);
		put(emitter, words, form->fold_words, site, DETOUR_BORROWING);
		words[0] = form->jump((1 + form->dispatch_words) * WORD_SIZE);
		put(emitter, words, 1, resume, DETOUR_BORROWING);
	}
	form->dispatch(words, target->dispatcher);
	put(emitter, words, form->dispatch_words, site, DETOUR_BORROWING);

	uintptr_t tail = (uintptr_t)emitter->next;

	memcpy(words, form->load, sizeof form->load);
	words[form->save_words] = form->jump((int32_t)(resume - (tail + (size_t)form->save_words * WORD_SIZE)));
	put(emitter, words, form->save_words + 1, resume, DETOUR_BORROWING);
	rewrite->resumes[index] = resume;
	rewrite->returns[index] = tail;
}

/* What follows the trampolines is zero, which is no instruction on either CPU. */
static void emit_island(struct rewrite *rewrite, const struct rewrite_target *target, unsigned island)
{
	struct emitter emitter = {rewrite, rewrite->islands[island].start};

	for (size_t i = 0; i < rewrite->patched; i++)
		if (rewrite->patches[i].island == island)
			emit_trampoline(&emitter, target, i);
}

void risc_emit(struct rewrite *rewrite, const struct rewrite_target *target)
{
	unsigned lower = (uintptr_t)rewrite->islands[1].start < (uintptr_t)rewrite->islands[0].start;
	size_t kept = 0;

	for (size_t i = 0; i < rewrite->patched; i++)
		if (rewrite->islands[rewrite->patches[i].island].start)
			rewrite->patches[kept++] = rewrite->patches[i];
	rewrite->patched = kept;
	emit_island(rewrite, target, lower);
	emit_island(rewrite, target, !lower);
}

void risc_apply(const struct rewrite *rewrite)
{
	for (const struct patch *patch = rewrite->patches; patch < rewrite->patches + rewrite->patched; patch++) {
		uint8_t *site = rewrite->code + patch->site->offset;

		put_word(site, rewrite->cpu->form->jump((int32_t)((uintptr_t)patch->trampoline - (uintptr_t)site)));
	}
}
