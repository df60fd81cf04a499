#include "policy/tools/authoring/diff/path_kinds.h"

#include "policy/core/eval/pattern.h"
#include "policy/core/eval/regex.h"

/* A test on a path, and what a match adds to the description of the path's kind. */
struct probe {
	const struct compiler *policy;
	const struct policy_image *layer;
	const struct test *test;
	const char *literal;
	uint32_t meaning;
};

struct survey {
	struct workspace *workspace;
	struct vector probes, key;
	struct trie meanings, kinds;
	uint32_t meaning_count;
};

static void add_word(struct survey *survey, uint64_t word)
{
	*VECTOR_ADD(survey->workspace, &survey->key, uint64_t) = word;
}

/* Only tests on integers are seen to be alike. Any other stands for itself. */
static void describe_chain(struct survey *survey, const struct policy_image *layer, uint32_t index)
{
	for (const struct test *test; index; index = test->next) {
		test = image_test(layer, index);
		add_word(survey, test->kind | test->field << 8 | test->bits << 16);
		add_word(survey, is_integer_test(test) ? test->mask : test->kind == TEST_LOADER ? 0 : index);
		add_word(survey, is_integer_test(test) ? test->value : 0);
	}
	add_word(survey, UINT64_MAX);
}

/* `place` tells the layers apart, and the stretches between clauses that have no key. */
static uint32_t meaning_of(struct survey *survey, const struct policy_image *layer, const struct clause *clause,
                           uint64_t place)
{
	const struct rule *rule = image_rule(layer, clause->rule);

	survey->key.count = 0;
	add_word(survey, place);
	add_word(survey, clause->operation | (uint64_t)clause->call << 16 | (uint64_t)clause->access << 32 |
	                         (uint64_t)image_test(layer, clause->key)->field << 40 |
	                         (uint64_t)clause->by_group << 48);
	add_word(survey, rule->action | rule->origin << 8);
	add_word(survey, rule->result);
	describe_chain(survey, layer, clause->tests);
	describe_chain(survey, layer, rule->conditions);

	uint32_t *meaning =
	        trie_value(survey->workspace, &survey->meanings, survey->key.items, survey->key.count * sizeof place);

	return *meaning = *meaning ?: ++survey->meaning_count;
}

static void add_probe(struct survey *survey, const struct compiler *policy, const struct policy_image *layer,
                      uint32_t test, uint32_t meaning)
{
	const struct test *found = image_test(layer, test);

	*VECTOR_ADD(survey->workspace, &survey->probes, struct probe) =
	        (struct probe){policy, layer, found, image_string(layer, found->pattern.literal), meaning};
}

static void add_other_probes(struct survey *survey, const struct compiler *policy, const struct policy_image *layer,
                             uint32_t index)
{
	for (const struct test *test; index; index = test->next) {
		test = image_test(layer, index);
		if (test->kind == TEST_ALL || test->kind == TEST_ANY || test->kind == TEST_NOT)
			add_other_probes(survey, policy, layer, test->operand);
		else if ((test->kind == TEST_PATTERN || test->kind == TEST_REGEX) && test->type != VALUE_STRING)
			add_probe(survey, policy, layer, index, ++survey->meaning_count);
	}
}

static void add_probes(struct survey *survey, const struct compiler *policy, const struct policy_image *layer)
{
	uint64_t place = (uint64_t)survey->probes.count << 32;

	for (uint32_t index = 1; index < layer->sections[SECTION_CLAUSES].count; index++) {
		const struct clause *clause = image_clause(layer, index);

		if (clause->key)
			add_probe(survey, policy, layer, clause->key, meaning_of(survey, layer, clause, place));
		else
			place += clause->operation == OP_ANY_PATH || operation_access(clause->operation);
		add_other_probes(survey, policy, layer, clause->tests);
	}
}

static bool holds(const struct probe *probe, struct bytes path)
{
	const struct pattern *pattern = &probe->test->pattern;
	size_t length = pattern->literal_length;

	if (length > path.length || (length && probe->literal[length - 1] != path.start[length - 1]))
		return false;
	if (probe->test->kind == TEST_PATTERN)
		return pattern_matches(probe->layer, pattern, path);
	return regex_match(probe->policy->regexes.items, NULL, probe->test->operand, path.start, path.length) !=
	       ANSWER_NO;
}

/* Each of these is a kind of its own, since a call is judged by more than the patterns that match them. */
static bool is_special(const char *path, const struct vector *links)
{
	for (uint32_t i = 0; i < links->count; i++)
		if (((const char **)links->items)[i] == path)
			return true;
	return strncmp(path, "/dev/std", 8) == 0 || strncmp(path, "/dev/fd/", 8) == 0 ||
	       strncmp(path, "/proc/self/", 11) == 0;
}

static void describe_path(struct survey *survey, const char *path)
{
	const struct probe *probes = survey->probes.items;
	const struct bytes name = {path, strlen(path)};

	for (uint32_t i = 0, last = 0; i < survey->probes.count; i++)
		if (probes[i].meaning != last && holds(&probes[i], name))
			add_word(survey, last = probes[i].meaning);
}

void path_kinds_find(struct path_kinds *kinds, struct workspace *workspace, struct compiler *const *policies,
                     const struct vector *paths, const struct vector *links)
{
	struct survey *survey = NEW(workspace, struct survey);

	survey->workspace = workspace;
	for (enum side side = 0; side < SIDE_COUNT; side++)
		FOR_EACH_LAYER (layer, policies[side]->image)
			add_probes(survey, policies[side], layer.policy);
	for (uint32_t i = 0; i < paths->count; i++) {
		const char *path = ((const char **)paths->items)[i];

		survey->key.count = 0;
		add_word(survey, is_special(path, links) ? i + 1 : 0);
		describe_path(survey, path);

		uint32_t *number =
		        trie_value(workspace, &survey->kinds, survey->key.items, survey->key.count * sizeof(uint64_t));

		if (!*number) {
			*VECTOR_ADD(workspace, &kinds->examples, const char *) = path;
			*number = kinds->examples.count;
		}
		*trie_value(workspace, &kinds->numbers, path, strlen(path)) = *number - 1;
	}
}
