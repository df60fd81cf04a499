/*
 * Warns of rules that their order makes useless: an earlier rule decides all their calls, or a later one allows them.
 */
#include "policy/tools/compile/warnings/clause_coverage.h"
#include "policy/tools/compile/warnings/warnings.h"

/* Comparing all pairs of rules could take too long. After this many steps, no more of these warnings are given. */
#define STEP_LIMIT 20000000

struct linter {
	struct compiler *compiler;
	const struct policy_image *image;
	struct comparison comparison;
};

static uint32_t coverer_among(struct linter *linter, uint32_t chain, uint32_t narrow)
{
	for (const struct clause *wide; chain && chain < narrow && --linter->comparison.steps > 0;
	     chain = wide->next_candidate) {
		wide = image_clause(linter->image, chain);
		if (clause_covers(&linter->comparison, wide, image_clause(linter->image, narrow)))
			return wide->rule;
	}
	return 0;
}

/* An earlier rule that matches all that this clause does, or 0. */
static uint32_t earlier_coverer(struct linter *linter, uint32_t index)
{
	const struct policy_image *image = linter->image;
	const struct clause *clause = image_clause(image, index);
	const struct index_node *nodes = image_section(image, SECTION_NODES);
	const struct pattern *key = &image_test(image, clause->key)->pattern;
	uint32_t rule = coverer_among(linter, image->clauses[clause->operation].first_without_key, index)
	                        ?: coverer_among(linter, image->clauses[OP_ANY_PATH].first_without_key, index);

	/* The key is in the index, so every node on the way to it exists. */
	for (size_t node = 0, read = 0; clause->key && !rule; read += nodes[node].length) {
		rule = coverer_among(linter, nodes[node].value, index);
		if (read == key->literal_length)
			break;
		node = *index_link(nodes, node, image_string(image, key->literal)[read]);
	}
	return rule;
}

static bool is_escape(const struct policy_image *image, const struct clause *clause)
{
	for (uint32_t next = clause->next; next; next = image_clause(image, next)->next)
		if (image_rule(image, image_clause(image, next)->rule)->origin == ORIGIN_ESCAPES)
			return clause->operation != OP_open;
	return false;
}

/* For each narrow allowing clause, finds a later rule that allows its whole operation, with no other action between. */
static void find_later_coverers(const struct linter *linter, uint32_t *later)
{
	uint32_t broad[OP_COUNT] = {0};

	for (uint32_t index = linter->image->sections[SECTION_CLAUSES].count - 1; index > 0; index--) {
		const struct clause *clause = image_clause(linter->image, index);
		const struct rule *rule = image_rule(linter->image, clause->rule);
		unsigned operation = clause->operation == OP_ANY_PATH ? OP_open : clause->operation;
		bool is_narrow = clause->key || clause->tests || clause->by_access || rule->conditions;

		if (rule->action != ACTION_ALLOW) {
			broad[operation] = 0;
			for (unsigned other = 1; clause->operation == OP_ANY_PATH && other < OP_COUNT; other++)
				broad[other] = operation_access(other) ? 0 : broad[other];
		} else if (is_narrow) {
			later[index] = broad[operation];
		} else if (!clause->call && rule->origin == ORIGIN_POLICY) {
			broad[operation] = clause->rule;
		}
	}
}

static void warn_of(struct linter *linter, uint32_t rule, uint32_t coverer)
{
	const struct written_rule *written = linter->compiler->written_rules.items;
	const struct statement *narrow = written[rule].statement;
	struct location broad = written[coverer].statement->location;

	if (coverer > rule)
		WARN(linter->compiler, narrow,
		     "this rule is pointless: the broader allow at %s:%u permits all of it and more",
		     broad.source->name, broad.line);
	else if (image_rule(linter->image, rule)->action == ACTION_ALLOW &&
	         image_rule(linter->image, coverer)->action == ACTION_ALLOW)
		WARN(linter->compiler, narrow,
		     "this rule can never match and is pointless: %s:%u already allows all of it", broad.source->name,
		     broad.line);
	else
		WARN(linter->compiler, narrow, "this rule can never match: %s:%u comes first and decides all of it",
		     broad.source->name, broad.line);
}

/*
 * Warns of a @path rule that comes after a rule that allows every open. It still decides other calls, but that is
 * unlikely to be what its author meant.
 */
static void lint_path_group(struct linter *linter, uint32_t rule)
{
	const struct written_rule *written = linter->compiler->written_rules.items;
	const struct tally *opens = &linter->compiler->tallies[OP_open];
	uint32_t closer = opens->closed_by_group ?: opens->closed_by;

	if (!closer || closer > rule || !action_permits(image_rule(linter->image, closer)->action) ||
	    term_is(written[rule].statement->subjects, TERM_FORM, "@path-exec"))
		return;
	struct location broad = written[closer].statement->location;
	WARN(linter->compiler, written[rule].statement,
	     "this rule is pointless for open, which can never match it: %s:%u allows every open first",
	     broad.source->name, broad.line);
}

static void lint_order(struct linter *linter)
{
	const struct policy_image *image = linter->image;
	const struct written_rule *written = linter->compiler->written_rules.items;
	uint32_t clause_count = image->sections[SECTION_CLAUSES].count, index = 1;
	uint32_t *later = workspace_take(&linter->compiler->workspace, clause_count * sizeof *later);

	find_later_coverers(linter, later);
	for (uint32_t rule = 1; rule < image->sections[SECTION_RULES].count; rule++) {
		uint32_t coverer = written[rule].shadowed_by;
		bool needed = written[rule].statement->location.source->shipped || written[rule].is_shadowed;

		for (; index < clause_count && image_clause(image, index)->rule == rule; index++) {
			const struct clause *clause = image_clause(image, index);

			if (needed)
				continue;
			coverer = earlier_coverer(linter, index) ?: later[index];
			if (!coverer && clause->operation == OP_ANY_PATH)
				lint_path_group(linter, rule);
			needed = !coverer ||
			         (image->settings.implies_escapes && !clause->by_group && is_escape(image, clause));
		}
		if (!needed && coverer && coverer != rule)
			warn_of(linter, rule, coverer);
	}
}

void lint_rule_order(struct compiler *compiler)
{
	struct linter linter = {compiler, compiler->image, {.image = compiler->image, .steps = STEP_LIMIT}};

	lint_order(&linter);
}
