/*
 * Judges a request. It is split into questions, one for each operation, path and kind of access. The first clause that
 * matches answers a question, and the strictest answer is the verdict.
 */
#include "policy/core/eval/match.h"
#include "policy/core/eval/refusal.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#define NO_CLAUSE UINT32_MAX

/*
 * Clauses come from the index and from several lists, in no common order. So the search keeps the earliest match so
 * far.
 */
struct search {
	struct question *question;
	bool named_only; /* pass over groups */
	uint32_t passed; /* the last clause that matched but for its `chance`, `nth` or `after` */
	uint32_t best;
	uint32_t doubted; /* the earliest permitting clause whose caller the stack could not confirm */
	uint8_t reason;
	bool path_groups_only;
	uint32_t ended; /* the earliest clause that matched but for its `until`, or 0 */
};

static bool applies(const struct search *search, const struct clause *clause)
{
	const struct question *question = search->question;

	if ((clause->by_group && search->named_only) || (search->path_groups_only && !clause->by_access))
		return false;
	if (clause->by_access && !clause_governs(question->image, clause, question->act->operation, question->access))
		return false;
	return (clause->operation == OP_ANY_PATH || clause->operation == question->act->operation) &&
	       (!clause->call || clause->call == question->request->call);
}

/* The index has matched the key's literal against `walked`. */
static bool key_matches(const struct question *question, const struct clause *clause, const struct path *walked)
{
	const struct test *key = image_test(question->image, clause->key);

	return match_path(question, key->field) == walked &&
	       pattern_tail_matches(question->image, &key->pattern, (struct bytes){walked->resolved, walked->length});
}

static void try_clause(struct search *search, uint32_t index)
{
	struct question *question = search->question;
	const struct clause *clause = image_clause(question->image, index);
	const struct rule *rule = image_rule(question->image, clause->rule);

	question->overran = question->hidden = question->has_ended = false;
	enum answer arguments = match_all(question, clause->tests);
	enum answer caller = arguments == ANSWER_NO ? ANSWER_NO : match_caller(question, rule);

	if (question->has_ended)
		search->ended = smaller(search->ended ?: index, index);
	if (caller == ANSWER_NO)
		return;
	if (arguments == ANSWER_YES && caller == ANSWER_YES) {
		search->reason = REASON_RULE;
	} else if (question->hidden && arguments == ANSWER_UNKNOWN) {
		search->reason = REASON_HIDDEN;
	} else if (question->overran) {
		search->reason = REASON_MATCH_LIMIT;
	} else if (action_permits(rule->action)) {
		search->doubted = smaller(search->doubted, index);
		return;
	} else {
		search->reason = REASON_STACK_ASSUMED;
	}
	search->best = index;
}

static void try_chain(struct search *search, uint32_t index, const struct path *walked)
{
	for (const struct clause *clause; index && index < search->best; index = clause->next_candidate) {
		clause = image_clause(search->question->image, index);
		if (index > search->passed && applies(search, clause) &&
		    (!walked || key_matches(search->question, clause, walked)))
			try_clause(search, index);
	}
}

static void try_index(struct search *search, const struct path *path)
{
	const struct index_node *nodes = image_section(search->question->image, SECTION_NODES);
	const char *labels = image_section(search->question->image, SECTION_LABELS);

	for (size_t node = 0, read = 0;; read += nodes[node].length) {
		if (nodes[node].value)
			try_chain(search, nodes[node].value, path);
		node = read < path->length ? *index_link(nodes, node, path->resolved[read]) : 0;
		if (!node || nodes[node].length > path->length - read ||
		    (nodes[node].length > 1 &&
		     memcmp(labels + nodes[node].label, path->resolved + read, nodes[node].length) != 0))
			return;
	}
}

static struct search find_beyond(struct question *question, bool named_only, uint32_t passed)
{
	struct search search = {question, named_only, passed, NO_CLAUSE, NO_CLAUSE, REASON_RULE, false, 0};

	for (unsigned i = 0; i < question->path_count; i++)
		try_index(&search, &question->request->paths[i]);
	try_chain(&search, question->image->clauses[question->act->operation].first_without_key, NULL);
	if (question->access)
		try_chain(&search, question->image->clauses[OP_ANY_PATH].first_without_key, NULL);
	return search;
}

/* A rule counts a call only once it is known that no earlier rule decides it. */
static struct search find(struct question *question, bool named_only)
{
	const struct policy_image *image = question->image;

	for (uint32_t passed = 0;;) {
		struct search search = find_beyond(question, named_only, passed);

		if (!image->counter_count || search.best == NO_CLAUSE ||
		    match_timing(question, image_rule(image, image_clause(image, search.best)->rule)))
			return search;
		passed = search.best;
	}
}

/*
 * A unix socket is also a file. So an earlier @path group that refuses its path decides, and one that permits it is
 * passed over.
 */
static void heed_path_groups(struct search *own)
{
	struct question *question = own->question;
	const struct policy_image *image = question->image;
	const struct rule *rule;
	struct search groups = {0};

	question->access = socket_access(question->act->operation);
	do {
		groups = (struct search){question, false, groups.best, own->best, NO_CLAUSE, REASON_RULE, true, 0};
		try_index(&groups, question->path);
		try_chain(&groups, image->clauses[OP_ANY_PATH].first_without_key, NULL);
		rule = groups.best < own->best ? image_rule(image, image_clause(image, groups.best)->rule) : NULL;
	} while (rule && ((groups.reason == REASON_MATCH_LIMIT && !action_refuses_socket(rule->action)) ||
	                  (image->counter_count && !match_timing(question, rule))));
	question->access = 0;
	if (rule && action_refuses_socket(rule->action))
		*own = groups;
}

static struct verdict verdict_of(const struct policy_image *image, const struct search *search)
{
	uint32_t rule = search->best == NO_CLAUSE ? 0 : image_clause(image, search->best)->rule;
	struct verdict verdict = image_verdict(image, rule, search->reason);

	/*
	 * The rule tests an argument that this call hides. On ENOSYS, libraries fall back on an older call that shows
	 * it.
	 */
	if (search->reason == REASON_HIDDEN)
		return (struct verdict){ACTION_ERRNO, REASON_HIDDEN, rule, -ENOSYS};
	if (search->reason == REASON_MATCH_LIMIT && action_permits(verdict.action)) {
		struct verdict unlisted = image_verdict(image, 0, REASON_RULE);

		verdict.action = action_permits(unlisted.action) ? ACTION_ERRNO : unlisted.action;
		verdict.result = action_permits(unlisted.action) ? -EPERM : unlisted.result;
	}
	if (search->reason == REASON_RULE && search->doubted < search->best)
		verdict.reason = REASON_STACK_DOUBTED;
	else if (search->reason == REASON_RULE && search->passed)
		verdict.reason = REASON_NOT_DUE;
	else if (search->reason == REASON_RULE && search->ended && search->ended < search->best)
		verdict.reason = REASON_ENDED;
	return verdict;
}

/*
 * Where no rule of a whitelist matches, a missing file gets ENOENT, and a directory above a permitted path may be
 * looked up.
 */
static struct verdict spare_probe(struct question *question, struct verdict unlisted)
{
	if (!question->access || (question->access != ACCESS_LOOKUP && question->path->access & ACCESS_WRITE))
		return unlisted;
	if (question->path->state == PATH_MISSING)
		return (struct verdict){ACTION_ERRNO, REASON_MISSING, 0, -ENOENT};
	if (is_on_the_way(question->act->operation, question->access) && leads_to_permitted(question))
		return (struct verdict){ACTION_ALLOW, REASON_LEADS, 0, 0};
	return unlisted;
}

static struct verdict answer(struct question *question)
{
	const struct policy_image *image = question->image;
	struct search search = find(question, false);

	if (question->path_count && socket_access(question->act->operation))
		heed_path_groups(&search);

	struct verdict verdict = verdict_of(image, &search);

	if (search.best == NO_CLAUSE)
		return action_permits(verdict.action) ? verdict : spare_probe(question, verdict);

	/* It takes a rule that names the call to permit an escape. */
	if (image->settings.implies_escapes && action_permits(verdict.action) &&
	    image_clause(image, search.best)->by_group) {
		search = find(question, true);
		struct verdict named = verdict_of(image, &search);
		if (image_rule(image, named.rule)->origin == ORIGIN_ESCAPES)
			return named;
	}
	return verdict;
}

/*
 * `mkdir -p` calls mkdir on every directory on the way. Where a refusal of writing meets a path that exists and may be
 * looked up, the kernel's own answer changes nothing and tells nothing new.
 */
static bool may_say_it_exists(const struct question *question, struct verdict refusal)
{
	static const struct act look_up = {.operation = OP_stat};
	const struct rule *rule = image_rule(question->image, refusal.rule);
	struct question again = *question;

	_Static_assert(FIELD_mkdir_path == FIELD_stat_path, "the path must serve both operations");
	if (question->path->state != PATH_EXISTS || refusal.action > ACTION_ERRNO || rule_timing(question->image, rule))
		return false;

	uint32_t clause = find_beyond(&again, false, 0).best;

	if (clause != NO_CLAUSE && !image_clause(question->image, clause)->by_access)
		return false;
	again.act = &look_up;
	again.access = ACCESS_LOOKUP;
	return action_permits(answer(&again).action);
}

static void ask(struct question *question, struct verdict *strictest)
{
	struct verdict verdict = answer(question);

	if (question->act->operation == OP_mkdir && question->path && may_say_it_exists(question, verdict))
		verdict = (struct verdict){ACTION_ERRNO, REASON_EXISTS, verdict.rule, -EEXIST};
	if (verdict.action < strictest->action)
		*strictest = verdict;
}

static void ask_about_path(struct question *question, const struct path *path, struct verdict *strictest)
{
	unsigned kinds = path->access & ACCESS_LOOKUP ? path->access & ~ACCESS_READ : path->access;

	question->path = path;
	do {
		question->access = kinds & -kinds;
		ask(question, strictest);
		kinds &= kinds - 1;
	} while (kinds);
}

/* The path of an ioctl belongs to its second operation, an open for writing, and counts if a file system holds it. */
static void ask_about_ioctl(struct question *question, struct verdict *strictest)
{
	const struct path *path = question->request->paths;
	struct verdict writing = {.action = ACTION_ALLOW};

	ask(question, strictest);
	question->act++;
	if (path->type != S_IFCHR && path->type != S_IFSOCK && path->type != S_IFIFO)
		ask_about_path(question, path, &writing);
	/* A faked result or a handler is meant for a real open. */
	if (writing.action == ACTION_RETURN || writing.action == ACTION_HANDLER)
		writing = (struct verdict){ACTION_ERRNO, writing.reason, writing.rule, -EPERM};
	if (writing.action < strictest->action)
		*strictest = writing;
}

static struct verdict judge_layer(const struct policy_image *image, const struct request *request,
                                  struct witness *witness)
{
	const struct plan *plan = policy_plan(image, request->call);
	struct question question = {.image = image, .request = request, .witness = witness};
	struct verdict strictest = {.action = ACTION_ALLOW + 1};

	if (request->call == CALL_UNKNOWN)
		return plan->verdict;
	if (plan->needs & NEED_PATHS)
		question.path_count = request->path_count;
	bool ready = request->act_count > 0;
	for (unsigned i = 0; i < question.path_count; i++)
		ready &= request->paths[i].state != PATH_NAMED;
	if (!ready)
		return plan->settled ? plan->verdict : (struct verdict){ACTION_DENY, REASON_UNRESOLVED, 0, 0};

	question.act = request->acts;
	if (request->call == CALL_ioctl && question.path_count) {
		ask_about_ioctl(&question, &strictest);
		return strictest;
	}
	for (; question.act < request->acts + request->act_count; question.act++) {
		if (!question.path_count)
			ask(&question, &strictest);
		for (unsigned i = 0; i < question.path_count; i++)
			ask_about_path(&question, &request->paths[i], &strictest);
	}

	question.act = request->acts;
	struct verdict refusal;
	if (question.path_count == 2 && action_permits(strictest.action) && new_name_refused(&question, &refusal))
		return refusal;
	return strictest;
}

/* Of equal refusals the first layer's is named, and of equal permits the last one's. */
struct verdict policy_judge(const struct policy_image *image, const struct request *request, struct witness *witness)
{
	struct verdict strictest = {.action = ACTION_ALLOW};

	if (!image->layer_count)
		return judge_layer(image, request, witness);
	FOR_EACH_LAYER (layer, image) {
		struct verdict verdict = verdict_in_stack(layer.policy, judge_layer(layer.policy, request, witness));

		if (verdict.action < strictest.action + action_permits(verdict.action))
			strictest = verdict;
	}
	return strictest;
}

const struct plan *policy_plan(const struct policy_image *image, enum call_id call)
{
	return &image->plans[call];
}
