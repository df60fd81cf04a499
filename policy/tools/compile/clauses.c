#include "policy/tools/compile/clauses.h"

#define REFUSAL_LIMIT 200000 /* clauses that are checked for warnings */

static void note_refusal(struct compiler *compiler, const struct current_rule *current, struct clause clause)
{
	if (!compiler->protects || !compiler->workspace.wants_warnings || compiler->refusals.count == REFUSAL_LIMIT ||
	    (current->statement->location.source->shipped && !compiler->include))
		return;

	struct refusal *refusal = VECTOR_ADD(&compiler->workspace, &compiler->refusals, struct refusal);

	*refusal = current->subject;
	refusal->clause = clause;
	refusal->position = compiler->clauses.count;
}

void add_clause(struct compiler *compiler, const struct current_rule *current, struct clause clause)
{
	struct tally *tally = &compiler->tallies[clause.operation];
	uint32_t closer = tally->closed_by ?: clause.by_group ? tally->closed_by_group : 0;

	if (current->excepted.has[clause.operation])
		return;
	clause.rule = current->rule;
	if (compiler->is_trigger) {
		*VECTOR_ADD(&compiler->workspace, &compiler->trigger_clauses, struct clause) = clause;
		return;
	}
	note_refusal(compiler, current, clause);
	if (closer) {
		((struct written_rule *)compiler->written_rules.items)[current->rule].shadowed_by = closer;
		return;
	}
	if (compiler->clauses.count > CLAUSE_LIMIT) {
		limit_at(&compiler->workspace, current->statement->location,
		         "the rules come to more than a million pairs of an operation and a pattern");
		return;
	}
	if (!current->conditional && !clause.key && !clause.tests && !clause.call && !clause.by_access)
		*(clause.by_group ? &tally->closed_by_group : &tally->closed_by) = current->rule;
	if (compiler->origin == ORIGIN_POLICY) {
		tally->tests_path |= (clause.needs & NEED_PATHS) != 0;
		tally->tests_place |= (clause.needs & (NEED_PATHS | NEED_ADDRESS)) != 0;
		tally->refuses |= !compiler->permits && !current->is_timed;
		compiler->refuses_places |= !compiler->permits && !current->is_timed && tally->tests_place;
	}
	*VECTOR_ADD(&compiler->workspace, &compiler->clauses, struct clause) = clause;
}

void add_alternatives(struct compiler *compiler, const struct current_rule *current, struct clause clause,
                      uint32_t path)
{
	struct test test = *test_at(compiler, path);

	if (path && test.kind == TEST_ANY) {
		for (uint32_t one = test.operand; one && !compiler->workspace.halted;
		     one = test_at(compiler, one)->next)
			add_alternatives(compiler, current, clause, one);
		return;
	}
	if (path && test.kind == TEST_PATTERN && !compiler->is_trigger) {
		clause.key = path;
	} else if (path) {
		test.next = clause.tests;
		clause.tests = add_test(compiler, test);
	}
	add_clause(compiler, current, clause);
}
