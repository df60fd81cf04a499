/*
 * What the compiler notes of each refusing rule, so that the checks in warnings/ can say where it fails to protect what
 * it names.
 */
#pragma once

#include "policy/tools/compile/compiler.h"

/* A refusing clause with what was written for it. It is kept even if an earlier rule left it out of the image. */
struct refusal {
	struct clause clause;
	uint32_t position; /* the clauses below this index come before it */
	const struct term *subject;
	uint16_t call;  /* the call that the subject names, or CALL_UNKNOWN */
	uint8_t access; /* the kinds that a @path group names, without those that it implies */
	bool is_part;   /* the rule's subject covers other operations too */
};

static inline const struct refusal *refusal_at(const struct compiler *compiler, uint32_t index)
{
	return (const struct refusal *)compiler->refusals.items + index;
}

static inline struct written_rule *written_rule(const struct compiler *compiler, uint32_t rule)
{
	return (struct written_rule *)compiler->written_rules.items + rule;
}

/*
 * The written pattern behind a clause's key. NULL if the key is one of the pattern's other names, which have symbolic
 * links in them.
 */
static inline const struct term *key_term(const struct compiler *compiler, uint32_t key)
{
	return key < compiler->pattern_terms.count ? ((const struct term **)compiler->pattern_terms.items)[key] : NULL;
}

/* The statement as a message quotes it, cut short after `limit` bytes. */
const char *quote_statement(struct compiler *compiler, const struct statement *statement, size_t limit);
