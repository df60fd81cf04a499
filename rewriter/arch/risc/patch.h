/* How a site is patched on AArch64 and RISC-V: it becomes a jump to its trampoline or relay. See trampoline.h. */
#pragma once

#include "base/kernel.h"
#include "rewriter/arch/risc/trampoline.h"

enum {
	NUMBER_UNKNOWN = 0xffff,
	NO_ISLAND = ISLAND_LIMIT,
};

struct patch {
	uint8_t *trampoline;
	struct site *site;
	uint32_t relay;  /* the relay's offset in the code, if the island is FOR_RELAYS */
	uint16_t number; /* the call's number, guessed from the code before the site; the trampoline checks it */
	uint8_t island;
};
_Static_assert(sizeof(struct patch) == RISC_PATCH_SIZE, "trampoline.h disagrees");

/*
 * Includes the code for a constant result whenever the number is known. Which calls have such a result is not known
 * until rewrite_emit().
 */
static inline size_t trampoline_size(const struct trampoline_form *form, const struct patch *patch)
{
	size_t fold = patch->number == NUMBER_UNKNOWN ? 0 : form->fold_words + 1;

	return (2 * form->save_words + fold + form->dispatch_words + 1) * WORD_SIZE;
}

static inline size_t relay_size(const struct trampoline_form *form)
{
	return (size_t)(2 * form->save_words + form->long_jump_words + 1) * WORD_SIZE;
}

/* Gives a relay to each patch that has no island, if there are unused bytes within its reach. */
void risc_place_relays(struct rewrite *rewrite, const struct elf_file *file, uintptr_t bias);
