/* Writes a set of capabilities by name. */
#pragma once

#include "base/text.h"
#include "policy/tools/tables/names.h"

/* Writes names such as "CAP_CHOWN". */
static inline void print_capabilities(struct text *text, uint64_t set)
{
	const char *before = "";

	for (const struct constant *constant = constants; constant < constants + constant_count; constant++)
		if (constant->family == FAMILY_CAPABILITY && set >> constant->value & 1) {
			text_format(text, "%s%s", before, constant->name);
			set &= ~(UINT64_C(1) << constant->value);
			before = " ";
		}
}
