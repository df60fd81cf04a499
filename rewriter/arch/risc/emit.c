/* Writes AArch64's and RISC-V's trampolines and relays, the translations of their addresses, and the jumps to them. */
#include "rewriter/arch/risc/patch.h"

#include <string.h>

enum {
	MOST_WORDS = 8
};

struct emitter {
	struct rewrite *rewrite;
	uint8_t *next;
};

static void add_translation(struct emitter *emitter, size_t words, uintptr_t native, enum translation_kind kind)
{
	struct rewrite *rewrite = emitter->rewrite;

	rewrite->translations[rewrite->translation_count++] =
	        (struct translation){(uintptr_t)emitter->next, native, words * WORD_SIZE, kind};
	emitter->next += words * WORD_SIZE;
}

/* Writes part of a trampoline, and notes that a thread in it would be at `native` in the unpatched code. */
static void put(struct emitter *emitter, const uint32_t *words, size_t count, uintptr_t native,
                enum translation_kind kind)
{
	memcpy(emitter->next, words, count * WORD_SIZE);
	add_translation(emitter, count, native, kind);
}

static bool constant_of(const struct rewrite_target *target, const struct patch *patch, int64_t *result)
{
	return patch->number != NUMBER_UNKNOWN && target->constant_result &&
	       target->constant_result(patch->number, result) && *result == (int32_t)*result;
}

static uintptr_t site_of(const struct rewrite *rewrite, const struct patch *patch)
{
	return (uintptr_t)rewrite->code + patch->site->offset;
}

/*
 * Encodes the reload of the borrowed registers and the jump to `resume`, for code that will run at `at`. Returns the
 * number of words.
 */
static size_t encode_return(const struct trampoline_form *form, uint32_t *words, uintptr_t at, uintptr_t resume)
{
	memcpy(words, form->load, sizeof form->load);
	words[form->save_words] = form->jump((int32_t)(resume - (at + (size_t)form->save_words * WORD_SIZE)));
	return form->save_words + 1;
}

static uintptr_t relay_return(const struct rewrite *rewrite, const struct patch *patch)
{
	const struct trampoline_form *form = rewrite->cpu->form;

	return (uintptr_t)rewrite->code + patch->relay + (size_t)(form->save_words + form->long_jump_words) * WORD_SIZE;
}

static void emit_head(struct emitter *emitter, const struct rewrite_target *target, const struct patch *patch)
{
	const struct trampoline_form *form = emitter->rewrite->cpu->form;
	uintptr_t site = site_of(emitter->rewrite, patch);
	uint32_t words[MOST_WORDS];
	int64_t result;

	put(emitter, form->save, form->save_words, site, TRANSLATION_SAVING);
	if (constant_of(target, patch, &result)) {
		form->fold(words, patch->number, (int32_t)result);
		put(emitter, words, form->fold_words, site, TRANSLATION_BORROWING);
		words[0] = form->jump((1 + form->dispatch_words) * WORD_SIZE);
		put(emitter, words, 1, site + WORD_SIZE, TRANSLATION_RETURNING);
	}
}

static void emit_trampoline(struct emitter *emitter, const struct rewrite_target *target, size_t index)
{
	struct rewrite *rewrite = emitter->rewrite;
	const struct trampoline_form *form = rewrite->cpu->form;
	struct patch *patch = &rewrite->patches[index];
	uintptr_t site = site_of(rewrite, patch), resume = site + WORD_SIZE;
	uint32_t words[MOST_WORDS];

	patch->trampoline = emitter->next;
	if (patch->island != FOR_RELAYS)
		emit_head(emitter, target, patch);
	form->dispatch(words, target->dispatcher);
	put(emitter, words, form->dispatch_words, site, TRANSLATION_BORROWING);

	uintptr_t tail = (uintptr_t)emitter->next;
	size_t count = form->long_jump_words;

	if (patch->island == FOR_RELAYS)
		form->long_jump(words, tail, relay_return(rewrite, patch));
	else
		count = encode_return(form, words, tail, resume);
	put(emitter, words, count, resume, TRANSLATION_RETURNING);
	rewrite->resumes[index] = resume;
	rewrite->returns[index] = tail;
}

/* Adds only the relay's translations. The code is not writable yet, so apply_relay() writes the relay later. */
static void add_relay_translations(struct rewrite *rewrite, const struct patch *patch)
{
	const struct trampoline_form *form = rewrite->cpu->form;
	struct emitter emitter = {rewrite, rewrite->code + patch->relay};
	uintptr_t site = site_of(rewrite, patch);

	add_translation(&emitter, form->save_words, site, TRANSLATION_SAVING);
	add_translation(&emitter, form->long_jump_words, site, TRANSLATION_BORROWING);
	add_translation(&emitter, form->save_words + 1, site + WORD_SIZE, TRANSLATION_RETURNING);
}

/*
 * An area is an island or, for NO_ISLAND, the code itself with its relays. The rest of an island stays zero, which is
 * an invalid instruction.
 */
static void emit_area(struct rewrite *rewrite, const struct rewrite_target *target, unsigned area, uint8_t *start)
{
	struct emitter emitter = {rewrite, start};

	for (size_t i = 0; i < rewrite->patched; i++) {
		if (rewrite->patches[i].island == area)
			emit_trampoline(&emitter, target, i);
		else if (area == NO_ISLAND && rewrite->patches[i].island == FOR_RELAYS)
			add_relay_translations(rewrite, &rewrite->patches[i]);
	}
}

/* Emits the areas in the order of their addresses, since the translations must ascend. */
static void emit_areas(struct rewrite *rewrite, const struct rewrite_target *target)
{
	for (uintptr_t done = 0;;) {
		uintptr_t lowest = UINTPTR_MAX;
		unsigned next = 0;

		for (unsigned area = 0; area <= NO_ISLAND; area++) {
			uintptr_t start = (uintptr_t)(area == NO_ISLAND ? rewrite->code : rewrite->islands[area].start);

			if (start > done && start < lowest) {
				lowest = start;
				next = area;
			}
		}
		if (lowest == UINTPTR_MAX)
			return;
		emit_area(rewrite, target, next, (uint8_t *)lowest);
		done = lowest;
	}
}

void risc_emit(struct rewrite *rewrite, const struct rewrite_target *target)
{
	size_t kept = 0;

	for (size_t i = 0; i < rewrite->patched; i++)
		if (rewrite->islands[rewrite->patches[i].island].start)
			rewrite->patches[kept++] = rewrite->patches[i];
	rewrite->patched = kept;
	emit_areas(rewrite, target);
}

static uint8_t *apply_relay(const struct rewrite *rewrite, const struct patch *patch)
{
	const struct trampoline_form *form = rewrite->cpu->form;
	uint8_t *relay = rewrite->code + patch->relay;
	uint32_t words[MOST_WORDS], *jump = words + form->save_words;

	memcpy(words, form->save, sizeof form->save);
	form->long_jump(jump, (uintptr_t)relay + (size_t)form->save_words * WORD_SIZE, (uintptr_t)patch->trampoline);
	encode_return(form, jump + form->long_jump_words, relay_return(rewrite, patch),
	              site_of(rewrite, patch) + WORD_SIZE);
	return memcpy(relay, words, relay_size(form));
}

void risc_apply(const struct rewrite *rewrite)
{
	for (const struct patch *patch = rewrite->patches; patch < rewrite->patches + rewrite->patched; patch++) {
		uintptr_t site = site_of(rewrite, patch);
		uint8_t *next = patch->island == FOR_RELAYS ? apply_relay(rewrite, patch) : patch->trampoline;
		uint32_t jump = rewrite->cpu->form->jump((int32_t)((uintptr_t)next - site));

		__builtin_memcpy((void *)site, &jump, sizeof jump);
	}
}
