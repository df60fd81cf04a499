/* How a regular expression is matched, the same in a run and in `detox explain`. */
#pragma once

#include "policy/core/eval/eval.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

/* Added to the number that a witness is asked about: a subject that could be the start of a match counts too. */
#define REGEX_PARTIAL 0x80000000U

#define REGEX_MATCH_LIMIT 200000
#define REGEX_HEAP_LIMIT (2 << 20)

/* `memory` may be NULL, for malloc(). */
static inline enum answer regex_match(pcre2_code *const *codes, pcre2_general_context *memory, uint32_t regex,
                                      const char *subject, size_t length)
{
	pcre2_match_context *limits = pcre2_match_context_create(memory);
	pcre2_match_data *data = pcre2_match_data_create(1, memory);
	int result = PCRE2_ERROR_NOMEMORY;

	if (limits && data) {
		pcre2_set_match_limit(limits, REGEX_MATCH_LIMIT);
		pcre2_set_heap_limit(limits, REGEX_HEAP_LIMIT / 1024);
		result = pcre2_match(codes[regex & ~REGEX_PARTIAL], (PCRE2_SPTR)subject, length, 0,
		                     regex & REGEX_PARTIAL ? PCRE2_PARTIAL_HARD : 0, data, limits);
	}
	pcre2_match_data_free(data);
	pcre2_match_context_free(limits);
	if (result >= 0 || result == PCRE2_ERROR_PARTIAL)
		return ANSWER_YES;
	return result == PCRE2_ERROR_NOMATCH ? ANSWER_NO : ANSWER_UNKNOWN;
}
