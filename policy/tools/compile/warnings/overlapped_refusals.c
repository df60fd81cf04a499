/*
 * Warns of a refusal of files that an earlier rule permits in part, as one on every .ssh after one that permits a home.
 *
 * The evidence is a path that both rules match and that the evaluator permits. A permitting pattern that lies within
 * the refusal is an exception, and gets no warning; nor does one of a shipped include.
 */
#include "policy/core/eval/regex.h"
#include "policy/tools/compile/warnings/clause_coverage.h"
#include "policy/tools/compile/warnings/path_examples.h"
#include "policy/tools/compile/warnings/warnings.h"
#include "policy/tools/compile/written_call.h"

#include <fcntl.h>

/* For the whole policy. Comparing the starts of two patterns costs 1. */
#define RUN_BUDGET 100000
#define CHECK_BUDGET 4000000
#define REGEX_COST 50
#define JUDGING_COST 1000

struct search {
	struct compiler *compiler;
	struct vector permits; /* of uint32_t: the permitting clauses that the user wrote with a wildcard */
	long budget;
	const struct refusal *first, *end; /* the clauses of the refusing rule that is being examined */
};

/* The test on the clause's path, if that is a pattern or a regular expression; or NULL. */
static const struct test *path_test(const struct policy_image *image, const struct clause *clause)
{
	const struct test *test = image_test(image, clause->key ?: clause->tests);

	return clause->key || (test->kind == TEST_REGEX && test->type == VALUE_PATH) ? test : NULL;
}

static bool refusal_matches(struct search *search, const struct refusal *refusal, struct bytes path)
{
	const struct compiler *compiler = search->compiler;
	const struct test *test = path_test(compiler->image, &refusal->clause);

	search->budget -= refusal->clause.key ? 1 : REGEX_COST;
	if (!test || refusal->clause.key)
		return test && pattern_matches(compiler->image, &test->pattern, path);

	enum answer answer = regex_match(compiler->regexes.items, NULL, test->operand, path.start, path.length);

	/* An expression that hits its match limit is too slow to try again. */
	if (answer == ANSWER_UNKNOWN)
		search->budget = 0;
	return answer == ANSWER_YES;
}

/* Judged by one example of the permitting pattern. Without any budget left, the answer is yes. */
static bool is_exception(struct search *search, const struct outline *permitted)
{
	char buffer[EXAMPLE_SIZE];
	struct bytes example = outline_example(permitted, buffer);

	for (const struct refusal *refusal = search->first; refusal < search->end; refusal++)
		if (search->budget <= 0 || refusal_matches(search, refusal, example))
			return true;
	return false;
}

/* A kind of access to the path that the refusal names and that `rule` permits, or NULL. */
static const char *lost_access(struct search *search, const struct refusal *refusal, uint32_t rule, const char *path)
{
	static const struct {
		const char *name;
		unsigned access, flags;
	} kinds[] = {{"reading", ACCESS_READ, O_RDONLY},
	             {"writing", ACCESS_WRITE, O_WRONLY | O_CREAT | O_TRUNC},
	             {"executing", ACCESS_EXEC, 0}};
	const struct compiler *compiler = search->compiler;

	for (size_t i = 0; i < COUNT(kinds); i++) {
		struct written_call call = {.call = CALL_openat,
		                            .arguments = {AT_FDCWD, (uintptr_t)path, kinds[i].flags},
		                            .program = "",
		                            .resolved = path};
		struct assumption flags = {refusal->clause.operation == OP_open, FIELD_open_flags, kinds[i].flags};
		struct verdict verdict;

		if (!(refused_contents(refusal) & kinds[i].access) ||
		    !tests_admit(compiler->image, refusal->clause.tests, flags))
			continue;
		if (kinds[i].access == ACCESS_EXEC)
			call = (struct written_call){
			        .call = CALL_execve, .arguments = {(uintptr_t)path}, .program = "", .resolved = path};
		search->budget -= JUDGING_COST + compiler->clauses.count / 16;
		if (judge_written_call(compiler, &call, &verdict) == 0 && verdict.rule == rule &&
		    action_permits(verdict.action))
			return kinds[i].name;
	}
	return NULL;
}

static void compare(struct search *search, const struct refusal *refusal, const struct outline *refused,
                    const struct clause *permit)
{
	struct compiler *compiler = search->compiler;
	struct written_rule *written = written_rule(compiler, refusal->clause.rule);
	struct location place = written_rule(compiler, permit->rule)->statement->location;
	struct outline permitted;
	char path[EXAMPLE_SIZE];

	outline_pattern(&permitted, compiler->image, &image_test(compiler->image, permit->key)->pattern);
	if (!outlines_meet(&permitted, refused, path, &search->budget) ||
	    !refusal_matches(search, refusal, (struct bytes){path, strlen(path)}) || is_exception(search, &permitted))
		return;

	const char *access = lost_access(search, refusal, permit->rule, path);

	if (!access)
		return;
	WARN_ALWAYS(compiler, written->statement->location,
	            "%s:%u comes first and permits part of what this refuses, such as %s %s; put the refusal above it",
	            place.source->name, place.line, access, path);
	written->is_shadowed = true;
}

static void compare_with_permits(struct search *search, const struct refusal *refusal, const struct outline *refused)
{
	const struct policy_image *image = search->compiler->image;
	const struct written_rule *written = written_rule(search->compiler, refusal->clause.rule);
	const uint32_t *permits = search->permits.items;
	struct bytes start = clause_path_start(image, &refusal->clause);

	for (uint32_t i = 0; i < search->permits.count && permits[i] < refusal->position && !written->is_shadowed &&
	                     --search->budget > 0;
	     i++) {
		const struct clause *permit = image_clause(image, permits[i]);
		struct bytes other = clause_path_start(image, permit);

		if (memcmp(start.start, other.start, smaller(start.length, other.length)) == 0)
			compare(search, refusal, refused, permit);
	}
}

/* The image does not keep an expression's text, so each one that the rule's subject has is tried. */
static void examine_regexes(struct search *search, const struct refusal *refusal, const struct term *terms)
{
	struct outline refused;

	for (const struct term *term = terms; term && --search->budget > 0; term = term->next) {
		if (term_is(term, TERM_FORM, "any"))
			examine_regexes(search, refusal, term->children);
		if (term->kind != TERM_REGEX)
			continue;
		outline_regex(&refused, term->expanded ?: term->text);
		compare_with_permits(search, refusal, &refused);
	}
}

static void examine(struct search *search, const struct refusal *refusal)
{
	const struct compiler *compiler = search->compiler;
	const struct test *test = path_test(compiler->image, &refusal->clause);
	struct outline refused;

	if (!test || !refused_contents(refusal) || written_rule(compiler, refusal->clause.rule)->include)
		return;
	if (!refusal->clause.key) {
		examine_regexes(search, refusal, refusal->subject->children);
	} else if (key_term(compiler, refusal->clause.key) && test->pattern.tail_length) {
		outline_pattern(&refused, compiler->image, &test->pattern);
		compare_with_permits(search, refusal, &refused);
	}
}

void lint_overlapped(struct compiler *compiler)
{
	/* Not on the stack: the workspace keeps a pointer to the vector until it is freed. */
	struct search *search = NEW(&compiler->workspace, struct search);
	const struct refusal *last = refusal_at(compiler, compiler->refusals.count);

	search->compiler = compiler;
	search->budget = compiler->wants_advice ? CHECK_BUDGET : RUN_BUDGET;
	for (uint32_t index = 1; index < last[-1].position; index++) {
		const struct clause *clause = image_clause(compiler->image, index);

		if (clause->key && image_test(compiler->image, clause->key)->pattern.tail_length &&
		    action_permits(image_rule(compiler->image, clause->rule)->action) &&
		    !written_rule(compiler, clause->rule)->statement->location.source->shipped)
			*VECTOR_ADD(&compiler->workspace, &search->permits, uint32_t) = index;
	}
	search->end = refusal_at(compiler, 0);
	while (search->permits.count && search->end < last && search->budget > 0) {
		search->first = search->end;
		while (search->end < last && search->end->clause.rule == search->first->clause.rule)
			search->end++;
		for (const struct refusal *refusal = search->first; refusal < search->end; refusal++)
			examine(search, refusal);
	}
}
