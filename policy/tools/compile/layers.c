/*
 * Joins several policies into one image, for `-p BASE -p APP`. Each is compiled by itself, and so means just what it
 * means alone. The joint image holds those images as its layers, and a copy of their rules, tests, strings and places
 * under new numbers. The layers are changed to ask a witness about places and regular expressions by those numbers.
 */
#include "policy/core/eval/handlers.h"
#include "policy/core/eval/refusal.h"
#include "policy/core/eval/regex.h"
#include "policy/tools/compile/written_call.h"

#include <stdlib.h>
#include <unistd.h>

/* Where one layer's items start in the joint image. */
struct starts {
	uint32_t rules, tests, tails, strings, places, regexes;
};

static void *append(struct compiler *joint, struct vector *to, const struct vector *from, size_t item_size)
{
	if (!from->count)
		return NULL;
	return memcpy(vector_add(&joint->workspace, to, item_size, from->count), from->items, from->count * item_size);
}

/* Index 0 means none. */
static void move(uint32_t *index, uint32_t start)
{
	*index += *index ? start : 0;
}

static void renumber_question(struct test *test, const struct starts *starts)
{
	test->operand += test->kind == TEST_CALLER ? starts->places : test->kind == TEST_REGEX ? starts->regexes : 0;
}

static void move_test(struct test *test, const struct starts *starts)
{
	renumber_question(test, starts);
	move(&test->next, starts->tests);
	switch (test->kind) {
	case TEST_ALL:
	case TEST_ANY:
	case TEST_NOT:
	case TEST_ARGV:
	case TEST_TIMING:
		move(&test->operand, starts->tests);
		break;
	case TEST_PATTERN:
	case TEST_LINK_PATTERN:
		test->pattern.literal += starts->strings;
		test->pattern.tail += starts->tails;
		break;
	case TEST_REGEX:
		test->start += starts->strings;
		break;
	case TEST_HOST:
		test->operand += starts->strings;
		break;
	default:
		break;
	}
}

static void copy_regexes(struct compiler *joint, const struct compiler *layer)
{
	for (uint32_t i = 0; i < layer->regexes.count; i++) {
		pcre2_code **copy = VECTOR_ADD(&joint->workspace, &joint->regexes, pcre2_code *);

		*copy = pcre2_code_copy(((pcre2_code **)layer->regexes.items)[i]);
		if (!*copy)
			longjmp(joint->workspace.exhausted, 1);
	}
}

static struct starts copy_sections(struct compiler *joint, const struct compiler *layer)
{
	const struct starts starts = {joint->rules.count,   joint->tests.count,  joint->tails.count,
	                              joint->strings.count, joint->places.count, joint->regexes.count};
	struct rule *rules = append(joint, &joint->rules, &layer->rules, sizeof *rules);
	struct test *tests = append(joint, &joint->tests, &layer->tests, sizeof *tests);
	struct image_place *places = append(joint, &joint->places, &layer->places, sizeof *places);

	append(joint, &joint->written_rules, &layer->written_rules, sizeof(struct written_rule));
	append(joint, &joint->tails, &layer->tails, sizeof(uint16_t));
	append(joint, &joint->strings, &layer->strings, 1);
	copy_regexes(joint, layer);
	for (uint32_t i = 0; i < layer->rules.count; i++) {
		move(&rules[i].file, starts.strings);
		move(&rules[i].text, starts.strings);
		move(&rules[i].conditions, starts.tests);
	}
	for (uint32_t i = 0; i < layer->tests.count; i++)
		move_test(&tests[i], &starts);
	for (uint32_t i = 0; i < layer->places.count; i++) {
		move(&places[i].patterns, starts.tests);
		move(&places[i].symbol, starts.strings);
	}
	return starts;
}

static enum floor_mode stronger_floor(enum floor_mode a, enum floor_mode b)
{
	static const uint8_t strengths[] = {[FLOOR_OFF] = 0, [FLOOR_ON] = 1, [FLOOR_STRICT] = 2, [FLOOR_FULL] = 3};

	return strengths[a] < strengths[b] ? b : a;
}

/* The environment is left out: the launcher applies each layer's. */
static void merge_settings(struct compiler *joint, struct policy_settings *sum, const struct compiler *layer,
                           const struct starts *starts)
{
	const struct policy_settings *own = &layer->image->settings;

	sum->whitelist |= own->whitelist;
	sum->has_base |= own->has_base;
	sum->implies_escapes |= own->implies_escapes;
	sum->reports_refusals |= own->reports_refusals;
	for (unsigned guard = 0; guard < GUARD_COUNT; guard++)
		sum->guards[guard] |= own->guards[guard];
	sum->floor = stronger_floor(sum->floor, own->floor);
	sum->capabilities &= own->capabilities;
	sum->private_folders |= own->private_folders;
	if (own->private_folders)
		sum->private_parent = own->private_parent + starts->strings;
	joint->tests_types |= layer->tests_types;
	joint->names_hosts |= layer->names_hosts;
	joint->uses_resolver |= layer->uses_resolver;
}

static void embed(struct compiler *joint, const struct compiler *layer, const struct starts *starts)
{
	size_t offset = align_up(joint->image_size, 16), end = joint->image_size;

	resize_image(joint, offset + layer->image_size);
	memset((char *)joint->image + end, 0, offset - end);

	struct policy_image *copy = memcpy((char *)joint->image + offset, layer->image, layer->image_size);
	struct test *tests = (struct test *)image_section(copy, SECTION_TESTS);
	uint32_t *leading = (uint32_t *)image_section(copy, SECTION_LEADING_REGEX);

	joint->image->layers[joint->image->layer_count++] = offset;
	joint->image->judges_paths |= copy->judges_paths;
	copy->first_rule = starts->rules;
	for (uint32_t i = 0; i < copy->sections[SECTION_TESTS].count; i++)
		renumber_question(&tests[i], starts);
	for (uint32_t i = 0; i < copy->sections[SECTION_LEADING_REGEX].count; i++)
		leading[i] += starts->regexes;
}

/* This follows policy_judge(). Only the first layer has handlers. */
static struct plan merged_plan(const struct policy_image *image, enum call_id call)
{
	struct plan sum = *policy_plan(image_layer(image, 0), call);

	for (uint32_t i = 1; i < image->layer_count; i++) {
		const struct plan *plan = policy_plan(image_layer(image, i), call);

		if (plan->settled && plan->verdict.action == ACTION_ALLOW) {
			sum.needs |= plan->needs;
			continue;
		}
		sum.settled &= plan->settled;
		sum.needs |= plan->needs;
		sum.starts_with_handler = false;
		if (plan->verdict.action < sum.verdict.action)
			sum.verdict = verdict_in_stack(image_layer(image, i), plan->verdict);
	}
	return sum;
}

static void join(struct compiler *joint, unsigned count)
{
	const struct compiler *first = joint->layers[0], *last = joint->layers[count - 1];
	struct policy_settings settings = {.floor = FLOOR_OFF, .capabilities = UINT64_MAX};
	struct starts starts[LAYER_LIMIT];

	for (unsigned i = 0; i < count; i++) {
		starts[i] = copy_sections(joint, joint->layers[i]);
		merge_settings(joint, &settings, joint->layers[i], &starts[i]);
	}
	/* The first layer's numbers stay as they are. */
	append(joint, &joint->handlers, &first->handlers, sizeof(struct image_handler));
	append(joint, &joint->handler_bytes, &first->handler_bytes, 1);
	append(joint, &joint->hooks, &first->hooks, sizeof(struct image_hook));
	append(joint, &joint->expectations, &last->expectations, sizeof(struct expectation));
	joint->counter_count = last->counter_count;
	joint->trigger_count = last->trigger_count;
	memcpy(joint->triggers, last->triggers, sizeof joint->triggers);
	joint->private_folders = last->private_folders;
	VECTOR_ADD(&joint->workspace, &joint->clauses, struct clause);
	serialize_regexes(joint);
	assemble_image(joint, settings);
	for (unsigned i = 0; i < count; i++)
		embed(joint, joint->layers[i], &starts[i]);
	for (unsigned call = 0; call < CALL_COUNT; call++)
		joint->image->plans[call] = merged_plan(joint->image, call);
}

/* A handler is native code whose calls the monitor does not judge, and a hook can bypass another. */
static void refuse_code(struct compiler *joint, const struct compiler *layer)
{
	const struct written_rule *written = layer->written_rules.items;

	for (uint32_t rule = 1; rule < layer->rules.count; rule++)
		if (image_rule(layer->image, rule)->action == ACTION_HANDLER || is_hook(written[rule].statement)) {
			ERROR(joint, written[rule].statement,
			      "of several policies only the first may have handlers or hooks, which could lift its "
			      "refusals");
			return;
		}
}

/* A layer that has errors gives nothing to the next, which is compiled all the same. */
static void compile_each(struct compiler *joint, unsigned options, unsigned count)
{
	const struct policy_input *input = joint->input;
	struct workspace *workspace = &joint->workspace;

	for (unsigned i = 0; i < count; i++) {
		struct policy_input *own = &joint->layer_inputs[i];
		const struct compiler *beneath = i && joint->layers[i - 1]->image ? joint->layers[i - 1] : NULL;

		*own = *input;
		own->base_count = 0;
		if (i < input->base_count) {
			own->file = input->bases[i];
			own->flags = NULL;
			own->rule_count = 0;
		}

		const struct compiler *layer = joint->layers[i] =
		        compile_layer(own, i < input->base_count ? options & ~COMPILE_FRAGMENT : options, beneath);

		if (!layer)
			longjmp(workspace->exhausted, 1);
		append(joint, &workspace->diagnostics, &layer->workspace.diagnostics, sizeof(struct diagnostic));
		workspace->error_count += layer->workspace.error_count;
		workspace->warning_count += layer->workspace.warning_count;
		if (i && layer->image)
			refuse_code(joint, layer);
	}
}

static bool compile_within_budget(struct compiler *joint, unsigned options)
{
	const struct policy_input *input = joint->input;
	const unsigned count = input->base_count + 1;

	if (setjmp(joint->workspace.exhausted))
		return false;
	if (input->base_count >= LAYER_LIMIT)
		error_at(&joint->workspace,
		         (struct location){.source = source_of_text(&joint->workspace, "--policy", "", 0)},
		         "at most %d policies can judge a run", LAYER_LIMIT);
	else
		compile_each(joint, options, count);
	if (!joint->workspace.error_count)
		join(joint, count);
	return true;
}

struct compiler *compile_layers(const struct policy_input *input, unsigned options)
{
	struct compiler *joint = calloc(1, sizeof *joint);

	if (joint) {
		joint->input = input;
		joint->layer_inputs = calloc(LAYER_LIMIT, sizeof *joint->layer_inputs);
	}
	if (joint && joint->layer_inputs && compile_within_budget(joint, options))
		return joint;
	fputs("detox: the policies need too much memory to compile\n", stderr);
	compiler_free(&joint);
	return NULL;
}
