/*
 * The checks on the finished image that give warnings; those about a single rule are given where it is compiled. The
 * checks that a refusal protects what it names run at every launch too, so each bounds its work.
 */
#pragma once

#include "policy/tools/compile/refusals.h"

/* The kinds of access to a file's contents that the clause refuses. */
static inline unsigned refused_contents(const struct refusal *refusal)
{
	const struct clause *clause = &refusal->clause;

	if (clause->by_access)
		return clause->operation == OP_ANY_PATH ? refusal->access : 0;
	return clause->operation == OP_execve ? ACCESS_EXEC : clause->operation == OP_open ? clause->access : 0;
}

/* The next three need at least one refusal. */
/* shadowed_refusals.c: an earlier rule permits what the refusal names. */
void lint_shadowed(struct compiler *compiler);
/* overlapped_refusals.c: an earlier rule permits some of the files. It skips what lint_shadowed() has warned of. */
void lint_overlapped(struct compiler *compiler);
/* refused_paths.c: what is on disk at a refused path makes the rule refuse less than it seems to. */
void lint_refused_paths(struct compiler *compiler);
/* bypasses.c: another call has the effect that is refused. */
void lint_bypasses(struct compiler *compiler);
/* likely_mistakes.c: a rule is well formed, but refuses less than it seems to. */
void lint_likely_mistakes(struct compiler *compiler);

/* These two are for `check` alone. */
/* rule_order.c: another rule makes this one useless. */
void lint_rule_order(struct compiler *compiler);
/* bypasses.c: a raw socket is permitted. */
void lint_raw_sockets(struct compiler *compiler);
