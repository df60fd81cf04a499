/* How one site is patched. */
#pragma once

#include "rewriter/arch/risc/trampoline.h"

enum {
	NUMBER_UNKNOWN = 0xffff
};

struct patch {
	uint8_t *trampoline;
	struct site *site;
	uint16_t number; /* what the code before the site loads: a guess, which the trampoline checks */
	uint8_t island;
};
_Static_assert(sizeof(struct patch) == RISC_PATCH_SIZE, "trampoline.h disagrees");

/* With room for a constant result wherever the number is known, as the results are not known yet. */
static inline size_t trampoline_size(const struct trampoline_form *form, const struct patch *patch)
{
	size_t fold = patch->number == NUMBER_UNKNOWN ? 0 : form->fold_words + 1;

	return (2 * form->save_words + fold + form->dispatch_words + 1) * WORD_SIZE;
}
