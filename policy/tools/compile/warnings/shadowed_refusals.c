/*
 * Warns of a refusal that is shadowed: an earlier rule permits a whole kind of access that the refusal names.
 *
 * Each refusing clause is split into its kinds of access, and for each kind the first clause that covers it is looked
 * up. That clause "takes" the kind. A permitting rule that lies within the refusal, and leaves it something to refuse,
 * is the usual way to write an exception, and gets no warning.
 */
#include "policy/tools/compile/warnings/clause_coverage.h"
#include "policy/tools/compile/warnings/warnings.h"

#include <fcntl.h>
#include <linux/sched.h>
#include <signal.h>

/* Each kind of access may spend a few steps, and all share one reserve. So the cost is linear in the policy's size. */
#define STEPS_PER_KIND 32
#define RUN_RESERVE 300000
#define CHECK_RESERVE 20000000
#define QUOTE_LIMIT 100
#define CREAT_FLAGS (O_WRONLY | O_CREAT | O_TRUNC)

/* A kind of access, as the plainest call that makes it. */
struct kind {
	const char *name;
	uint16_t operation;
	uint8_t access;
	struct assumption flags;
};

static const struct kind file_kinds[] = {
        {"reading", OP_open, ACCESS_READ, {true, FIELD_open_flags, O_RDONLY}},
        {"writing", OP_open, ACCESS_WRITE, {true, FIELD_open_flags, O_WRONLY}},
        {"writing", OP_open, ACCESS_WRITE, {true, FIELD_open_flags, CREAT_FLAGS}},
        {"removing", OP_unlink, ACCESS_WRITE, {0}},
        {"executing", OP_execve, ACCESS_EXEC, {0}},
};

/* In a rule these names stand for a whole operation, but their author means at least the call with these flags. */
static const struct kind fixed_calls[CALL_COUNT] = {
        [CALL_fork] = {"fork", OP_clone, 0, {true, FIELD_clone_flags, SIGCHLD}},
        [CALL_vfork] = {"vfork", OP_clone, 0, {true, FIELD_clone_flags, CLONE_VM | CLONE_VFORK | SIGCHLD}},
        [CALL_creat] = {"creat", OP_open, ACCESS_WRITE, {true, FIELD_open_flags, CREAT_FLAGS}},
};

/* A kind of access that the refusal loses to an earlier permitting clause. */
struct loss {
	const struct clause *permit;
	const char *kind;
};

struct search {
	struct compiler *compiler;
	const struct policy_image *image;
	struct comparison comparison;
	uint32_t *first_permit; /* for each clause: itself or the next of its candidate chain that permits */
	struct vector *chains;  /* the first clause of each candidate chain of the refusal at hand */

	/* About the refusing rule that is being examined. */
	const struct refusal *first, *end;
	bool decides_some;
	struct loss exception, mistake;
};

static bool permits(const struct search *search, const struct clause *clause)
{
	return action_permits(image_rule(search->image, clause->rule)->action);
}

/*
 * A rule that permits one raw call lets the whole operation through, unless that call has fixed arguments, as fork has.
 */
static bool takes_spelling(const struct search *search, const struct clause *wide, const struct refusal *refusal)
{
	if (!wide->call || wide->call == refusal->clause.call)
		return true;
	return !refusal->clause.call && permits(search, wide) &&
	       (!fixed_calls[wide->call].name || wide->call == refusal->call);
}

static bool takes(struct search *search, const struct clause *wide, const struct refusal *refusal,
                  const struct kind *kind)
{
	const struct policy_image *image = search->image;

	if (wide->rule == refusal->clause.rule || !takes_spelling(search, wide, refusal) ||
	    (wide->operation != kind->operation && wide->operation != OP_ANY_PATH))
		return false;
	if (wide->by_access &&
	    (kind->access & ~wide->access || !clause_governs(image, wide, kind->operation, kind->access)))
		return false;
	if (wide->by_group && image->settings.implies_escapes &&
	    image_rule(image, refusal->clause.rule)->origin == ORIGIN_ESCAPES)
		return false;
	return tests_cover(&search->comparison, wide, &refusal->clause);
}

/* The first permit, or the first refusal, of a chain that takes the kind and comes before `best`; else `best`. */
static uint32_t first_in_chain(struct search *search, uint32_t index, uint32_t best, bool permit,
                               const struct refusal *refusal, const struct kind *kind)
{
	for (const struct clause *clause; --search->comparison.steps > 0; index = clause->next_candidate) {
		index = permit ? search->first_permit[index] : index;
		if (!index || index >= best)
			break;
		clause = image_clause(search->image, index);
		if (permits(search, clause) == permit && takes(search, clause, refusal, kind))
			return index;
	}
	return best;
}

/* Lists the index's chains of clauses whose literal is a start of the refusal's. */
static void find_chains(struct search *search, const struct refusal *refusal)
{
	const struct policy_image *image = search->image;
	const struct index_node *nodes = image_section(image, SECTION_NODES);
	const char *labels = image_section(image, SECTION_LABELS);
	struct bytes start = clause_path_start(image, &refusal->clause);

	search->chains->count = 0;
	for (size_t node = 0, read = 0;; read += nodes[node].length) {
		if (nodes[node].value)
			*VECTOR_ADD(&search->compiler->workspace, search->chains, uint32_t) = nodes[node].value;
		node = read < start.length ? *index_link(nodes, node, start.start[read]) : 0;
		if (!node || nodes[node].length > start.length - read ||
		    memcmp(labels + nodes[node].label, start.start + read, nodes[node].length) != 0)
			return;
	}
}

static uint32_t first_taker(struct search *search, uint32_t best, bool permit, const struct refusal *refusal,
                            const struct kind *kind)
{
	const struct policy_image *image = search->image;
	const uint32_t *chains = search->chains->items;

	search->comparison.steps = larger(search->comparison.steps, 0) + STEPS_PER_KIND;
	for (uint32_t i = 0; i < search->chains->count; i++)
		best = first_in_chain(search, chains[i], best, permit, refusal, kind);
	best = first_in_chain(search, image->clauses[kind->operation].first_without_key, best, permit, refusal, kind);
	return first_in_chain(search, image->clauses[OP_ANY_PATH].first_without_key, best, permit, refusal, kind);
}

/* The earlier permitting clause that takes the kind. NULL if the kind is refused, by this rule or an earlier one. */
static const struct clause *permit_of(struct search *search, const struct refusal *refusal, const struct kind *kind)
{
	search->comparison.assumed = kind->flags;

	uint32_t permit = first_taker(search, refusal->position, true, refusal, kind);
	bool decides = permit < refusal->position && first_taker(search, permit, false, refusal, kind) == permit;

	search->comparison.assumed = (struct assumption){0};
	return decides ? image_clause(search->image, permit) : NULL;
}

/* Whether the refusing rule matches every call that the permitting rule does. */
static bool holds_rule_of(struct search *search, const struct clause *permit)
{
	const struct clause *end = image_clause(search->image, search->image->sections[SECTION_CLAUSES].count);
	const struct clause *clause = permit;

	while (clause[-1].rule == permit->rule && --search->comparison.steps > 0)
		clause--;
	for (; clause < end && clause->rule == permit->rule; clause++) {
		const struct refusal *refusal = search->first;

		while (!clause_covers(&search->comparison, &refusal->clause, clause))
			if (++refusal == search->end || --search->comparison.steps < 0)
				return false;
	}
	return true;
}

static bool is_exception(struct search *search, const struct refusal *refusal, const struct clause *permit,
                         bool decides_some)
{
	bool is_call_group = permit->by_group && !permit->by_access;

	if (fixed_calls[refusal->call].name || !tests_cover(&search->comparison, &refusal->clause, permit))
		return false;
	return ((decides_some || refusal->is_part) && !is_call_group) || holds_rule_of(search, permit);
}

/* Fills `kinds`, which has room for all of file_kinds, and returns their number. */
static size_t kinds_of(struct search *search, const struct refusal *refusal, struct kind *kinds)
{
	const struct clause *clause = &refusal->clause;
	size_t count = 0;

	if (fixed_calls[refusal->call].name) {
		*kinds = fixed_calls[refusal->call];
		return 1;
	}
	for (const struct kind *kind = file_kinds; kind < file_kinds + COUNT(file_kinds); kind++)
		if (clause->by_access
		            ? kind->access & refusal->access & clause->access &&
		                      (clause->operation == OP_ANY_PATH || clause->operation == kind->operation)
		            : clause->operation == OP_open && kind->operation == OP_open &&
		                      tests_admit(search->image, clause->tests, kind->flags))
			kinds[count++] = *kind;
	if (!count && !clause->by_access)
		kinds[count++] = (struct kind){operation_info(clause->operation)->name,
		                               clause->operation,
		                               clause->access ?: operation_access(clause->operation),
		                               {0}};
	return count;
}

/* The first any(...) among the arguments that is not a list of patterns, or 0. */
static uint32_t first_choice(const struct policy_image *image, uint32_t chain)
{
	for (const struct test *test; chain; chain = test->next) {
		test = image_test(image, chain);
		if (test->kind == TEST_ANY && image_test(image, test->operand)->kind != TEST_PATTERN)
			return chain;
	}
	return 0;
}

static void examine(struct search *search, const struct refusal *refusal)
{
	struct comparison *comparison = &search->comparison;
	struct kind kinds[COUNT(file_kinds)];
	struct loss losses[COUNT(file_kinds)] = {0};
	size_t count = kinds_of(search, refusal, kinds);
	uint32_t choice = first_choice(search->image, refusal->clause.tests);
	bool decides_some = false;

	find_chains(search, refusal);
	for (size_t i = 0; i < count; i++) {
		comparison->choice = choice;
		comparison->chosen = choice ? image_test(search->image, choice)->operand : 0;
		do {
			const struct clause *permit = permit_of(search, refusal, &kinds[i]);

			decides_some |= !permit || (permit->call && !refusal->clause.call);
			if (!losses[i].permit)
				losses[i] = (struct loss){permit, kinds[i].name};
		} while (choice && (comparison->chosen = image_test(search->image, comparison->chosen)->next));
		comparison->choice = 0;
	}
	search->decides_some |= decides_some;
	for (size_t i = 0; i < count && !search->mistake.permit; i++)
		if (losses[i].permit)
			*(is_exception(search, refusal, losses[i].permit, decides_some) ? &search->exception
			                                                                : &search->mistake) = losses[i];
}

/* Whether anything is lost if a permitting rule takes this clause. */
static bool matters(const struct compiler *compiler, const struct refusal *refusal)
{
	const struct clause *clause = &refusal->clause;

	/* ftruncate takes a descriptor that can write anyway, and no pair of sockets reaches a network. */
	if ((clause->operation == OP_ftruncate && refusal->is_part) ||
	    (clause->operation == OP_socketpair && written_rule(compiler, clause->rule)->include))
		return false;
	return !clause->key || key_term(compiler, clause->key);
}

static void warn_of(struct search *search, struct loss loss)
{
	struct compiler *compiler = search->compiler;
	struct written_rule *written = written_rule(compiler, search->first->clause.rule);
	const struct statement *permit = written_rule(compiler, loss.permit->rule)->statement;
	struct location location = written->statement->location;
	const char *rule =
	        written->include ? workspace_format(&compiler->workspace, "%s:%u", location.source->name, location.line)
	                         : "this rule";

	WARN_ALWAYS(compiler, written->include ? written->include->location : location,
	            "%s can never match for %s: %s:%u comes first and says %s; put the refusal above it", rule,
	            loss.kind, permit->location.source->name, permit->location.line,
	            quote_statement(compiler, permit, QUOTE_LIMIT));
	written->is_shadowed = true;
}

static void find_first_permits(struct search *search)
{
	uint32_t count = search->image->sections[SECTION_CLAUSES].count;

	search->first_permit = workspace_take(&search->compiler->workspace, count * sizeof *search->first_permit);
	for (uint32_t index = count - 1; index > 0; index--) {
		const struct clause *clause = image_clause(search->image, index);

		search->first_permit[index] =
		        permits(search, clause) ? index : search->first_permit[clause->next_candidate];
	}
}

void lint_shadowed(struct compiler *compiler)
{
	struct search search = {.compiler = compiler, .image = compiler->image};
	const struct term *warned_include = NULL;

	search.comparison = (struct comparison){.image = compiler->image,
	                                        .regexes = compiler->regexes.items,
	                                        .steps = compiler->wants_advice ? CHECK_RESERVE : RUN_RESERVE};
	search.chains = NEW(&compiler->workspace, struct vector);
	find_first_permits(&search);

	const struct refusal *last = refusal_at(compiler, compiler->refusals.count);
	for (search.first = refusal_at(compiler, 0); search.first < last; search.first = search.end) {
		const struct term *include = written_rule(compiler, search.first->clause.rule)->include;

		for (search.end = search.first;
		     search.end < last && search.end->clause.rule == search.first->clause.rule;)
			search.end++;
		search.decides_some = false;
		search.exception = search.mistake = (struct loss){0};
		for (const struct refusal *refusal = search.first; refusal < search.end; refusal++)
			if (matters(compiler, refusal))
				examine(&search, refusal);

		/*
		 * Exceptions that leave a rule nothing to refuse are a mistake too, unless it is one of an include's
		 * many rules.
		 */
		struct loss loss =
		        search.mistake.permit || search.decides_some || include ? search.mistake : search.exception;
		if (loss.permit && compiler->workspace.wants_warnings && (!include || include != warned_include)) {
			warn_of(&search, loss);
			warned_include = include;
		}
	}
}
