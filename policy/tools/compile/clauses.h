/* Adds the clauses of the rule that is being compiled, and keeps the tallies and the list of refusals up to date. */
#pragma once

#include "policy/tools/compile/refusals.h"
#include "policy/tools/compile/subjects.h"

/* The rule that is being compiled. */
struct current_rule {
	const struct statement *statement;
	uint32_t rule;
	bool conditional;
	bool is_timed; /* it has chance, nth or after: its refusals are injected faults, and protect nothing */
	struct operations excepted;
	struct refusal subject; /* what the clauses of the current subject have in common */
};

/* Leaves the clause out if its operation is excepted, or if an earlier rule matches every call of that operation. */
void add_clause(struct compiler *compiler, const struct current_rule *current, struct clause clause);
/* Gives each alternative of a path's test a clause of its own, so that the index can find it. */
void add_alternatives(struct compiler *compiler, const struct current_rule *current, struct clause clause,
                      uint32_t path);
