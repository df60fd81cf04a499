/*
 * No link or rename, of a file or of a directory above it, gives a refused file a new name.
 *
 * For each operation that some path is refused, the clauses are read in order under the old name and the new one side
 * by side. Where a directory moves, the same is done once more for all the names below it together, from what each
 * pattern has left to match. In doubt the move is refused.
 */
#include "policy/core/eval/match.h"

#include <errno.h>
#include <linux/fs.h>
#include <string.h>
#include <sys/stat.h>

struct move {
	struct question *question;
	const struct path *old, *new;
	bool below; /* the question is about the names below the two paths */
};

/*
 * For how many of the moved files a test holds, under their old and their new names. Where that cannot be told, the
 * `some` members are true and the others false, which errs towards refusing the move.
 */
struct extent {
	bool some_old, all_old, some_new, all_new;
	bool kept;     /* where it held under the old name, it holds under the new */
	bool not_won;  /* where it holds under the new name, it held under the old */
	bool is_named; /* it depends on the name at all */
};

static const struct extent everywhere = {true, true, true, true, true, true, false};
static const struct extent nowhere = {.kept = true, .not_won = true};
/* A test on something other than the name, which the move does not change. */
static const struct extent unaffected = {.some_old = true, .some_new = true, .kept = true, .not_won = true};

static struct extent extent_of_answers(enum answer old, enum answer new)
{
	return (struct extent){old != ANSWER_NO,
	                       old == ANSWER_YES,
	                       new != ANSWER_NO,
	                       new == ANSWER_YES,
	                       old == ANSWER_NO || new == ANSWER_YES,
	                       new == ANSWER_NO || old == ANSWER_YES,
	                       true};
}

static struct extent extent_of_text(const struct move *move, const struct test *test)
{
	struct question *question = move->question;

	if (!move->below)
		return extent_of_answers(
		        match_text(question, test, (struct bytes){move->old->resolved, move->old->length}),
		        match_text(question, test, (struct bytes){move->new->resolved, move->new->length}));
	if (test->kind == TEST_REGEX) {
		bool by_old = regex_reaches_below(question, test->operand, directory_name(move->old)) != ANSWER_NO;
		bool by_new = regex_reaches_below(question, test->operand, directory_name(move->new)) != ANSWER_NO;

		return (struct extent){by_old || !test->is_anchored,
		                       false,
		                       by_new || !test->is_anchored,
		                       false,
		                       !by_old,
		                       !by_new,
		                       true};
	}

	struct residue old = pattern_below(question->image, &test->pattern, directory_name(move->old));
	struct residue new = pattern_below(question->image, &test->pattern, directory_name(move->new));
	return (struct extent){
	        old.some, old.all, new.some, new.all, residue_within(&old, &new), residue_within(&new, &old), true};
}

static struct extent opposite(struct extent a)
{
	return (struct extent){!a.all_old, !a.some_old, !a.all_new, !a.some_new, a.not_won, a.kept, a.is_named};
}

static struct extent both(struct extent a, struct extent b)
{
	struct extent sum = {a.some_old && b.some_old, a.all_old && b.all_old, a.some_new && b.some_new,
	                     a.all_new && b.all_new,   a.kept && b.kept,       a.not_won && b.not_won,
	                     a.is_named || b.is_named};

	sum.kept |= !sum.some_old;
	sum.not_won |= !sum.some_new;
	return sum;
}

static struct extent extent_of_chain(const struct move *move, uint32_t chain, bool any);

static struct extent extent_of(const struct move *move, const struct test *test)
{
	switch (test->kind) {
	case TEST_ALL:
	case TEST_ANY:
		return extent_of_chain(move, test->operand, test->kind == TEST_ANY);
	case TEST_NOT:
		return opposite(extent_of_chain(move, test->operand, false));
	case TEST_PATTERN:
	case TEST_REGEX:
		return test->type == VALUE_STRING ? unaffected : extent_of_text(move, test);
	case TEST_LINK_PATTERN:
	case TEST_BLOCK_DEVICE:
	case TEST_NETWORK:
	case TEST_PORT:
	case TEST_NAME_SERVER:
		return nowhere;
	default:
		return unaffected;
	}
}

static struct extent extent_of_chain(const struct move *move, uint32_t chain, bool any)
{
	struct extent sum = everywhere;

	for (const struct test *test; chain; chain = test->next) {
		test = image_test(move->question->image, chain);
		struct extent one = extent_of(move, test);

		sum = both(sum, any ? opposite(one) : one);
	}
	return any ? opposite(sum) : sum;
}

static struct extent extent_of_clause(const struct move *move, const struct clause *clause, unsigned access)
{
	const struct policy_image *image = move->question->image;
	const struct rule *rule = image_rule(image, clause->rule);
	bool permits = action_permits(rule->action);
	struct extent sum = clause->key ? extent_of(move, image_test(image, clause->key)) : everywhere;

	for (const struct test *test = image_test(image, clause->tests); test != image_test(image, 0);
	     test = image_test(image, test->next)) {
		struct extent one = extent_of(move, test);

		/* Whoever may read a file with some flags has nothing to gain from reading it with others. */
		if (one.is_named || !one.some_old || !permits || access != ACCESS_READ)
			sum = both(sum, one);
	}
	if (!sum.some_old && !sum.some_new)
		return sum;
	bool holds_now = !rule->conditions || (permits && match_all(move->question, rule->conditions) == ANSWER_YES);
	return holds_now && !clause->call ? sum : both(sum, unaffected);
}

/*
 * In a whitelist, no move may make an unlisted file readable, and no link may make one writable. Any other gain could
 * also be had by copying the file.
 */
static bool mode_guards(const struct move *move, struct guarded guarded)
{
	return guarded.operation == OP_open &&
	       (guarded.access == ACCESS_READ || move->question->act->operation == OP_link);
}

/* Whether the move would let a file escape a refusal of this access; and if so, which rule's. */
static bool frees(const struct move *move, struct guarded guarded, uint32_t *rule)
{
	const struct policy_image *image = move->question->image;
	bool is_read = guarded.operation == OP_open && guarded.access == ACCESS_READ;
	struct clause_walk walk = clause_walk_start(image, guarded.operation, guarded.access);
	bool opened = false;  /* a clause so far permits under the new name what it did not under the old */
	uint32_t escaped = 0; /* a rule so far refused under the old name what it does not under the new */

	for (const struct clause *clause; (clause = clause_walk_next(image, &walk));) {
		const struct rule *owner = image_rule(image, clause->rule);

		if (owner->origin != ORIGIN_POLICY || (clause->access && !(clause->access & guarded.access)))
			continue;
		/* A rule that injects faults protects no file. */
		if (rule_is_fault(image, owner))
			continue;
		struct extent extent = extent_of_clause(move, clause, guarded.access);
		*rule = escaped ?: clause->rule;
		if (action_permits(owner->action)) {
			if (escaped && extent.some_new)
				return true;
			if (extent.all_old && !escaped)
				return false;
			opened |= !extent.not_won;
		} else {
			if ((opened && extent.some_old) || (is_read && extent.all_old && extent.is_named))
				return true;
			if (extent.all_new && !opened)
				return false;
			if (!extent.kept && !escaped)
				escaped = clause->rule;
		}
	}
	*rule = escaped;
	if (action_permits(image_rule(image, 0)->action))
		return escaped;
	return opened && mode_guards(move, guarded);
}

static bool move_frees(struct question *question, const struct path *old, const struct path *new, uint32_t *rule)
{
	const struct guarded *guarded = image_section(question->image, SECTION_GUARDED);
	bool is_directory = old->state == PATH_ASSUMED || (old->state == PATH_EXISTS && old->type == S_IFDIR);
	struct move itself = {question, old, new, false}, below = {question, old, new, true};
	struct move back = {question, new, old, true};

	for (uint32_t i = 0; i < question->image->sections[SECTION_GUARDED].count; i++) {
		if (frees(&itself, guarded[i], rule) || (is_directory && frees(&below, guarded[i], rule)))
			return true;
		/*
		 * What a directory holds is created under the new name, so it must not land where writing is refused.
		 */
		if (is_directory && guarded[i].operation == OP_open && guarded[i].access == ACCESS_WRITE &&
		    question->act->operation == OP_rename && frees(&back, guarded[i], rule))
			return true;
	}
	return false;
}

bool new_name_refused(struct question *question, struct verdict *verdict)
{
	const struct request *request = question->request;
	const struct path *old = &request->paths[0], *new = &request->paths[1];
	bool exchanges = request->call == CALL_renameat2 && request->arguments[4] & RENAME_EXCHANGE;
	uint32_t rule = 0;

	if (question->act->operation != OP_link && question->act->operation != OP_rename)
		return false;
	if (!move_frees(question, old, new, &rule) && !(exchanges && move_frees(question, new, old, &rule)))
		return false;
	*verdict = image_verdict(question->image, rule, REASON_NEW_NAME);

	/* A faked result or a handler is meant for the refused call. Here it would claim a move that did not happen. */
	if (verdict->action == ACTION_RETURN || verdict->action == ACTION_HANDLER)
		*verdict = (struct verdict){ACTION_ERRNO, REASON_NEW_NAME, rule, -EPERM};
	return true;
}
