#include "policy/describe/triggers.h"

#include "policy/core/eval/match.h"

#include <string.h>

unsigned triggers_named(const struct policy_image *image, const char *text)
{
	for (uint32_t trigger = 0; trigger < image->trigger_count; trigger++)
		if (strcmp(trigger_text(image, trigger), text) == 0)
			return 1U << trigger;
	return 0;
}

unsigned triggers_of_rule(const struct policy_image *image, const struct rule *rule)
{
	unsigned triggers = 0;

	for (uint32_t index = rule->conditions; index; index = image_test(image, index)->next)
		if (image_test(image, index)->kind == TEST_UNTIL)
			triggers |= 1U << image_test(image, index)->operand;
	return triggers;
}

bool rule_tests_caller(const struct policy_image *image, const struct rule *rule)
{
	for (uint32_t index = rule->conditions; index; index = image_test(image, index)->next)
		if (image_test(image, index)->kind != TEST_UNTIL)
			return true;
	return false;
}

static const struct clause *clauses_end(const struct policy_image *layer)
{
	return (const struct clause *)image_section(layer, SECTION_TRIGGERS) + layer->sections[SECTION_TRIGGERS].count;
}

static bool concerns(const struct clause *clause, enum call_id call, enum operation_id operation)
{
	return clause->operation == operation && (!clause->call || clause->call == call);
}

unsigned triggers_on_call(const struct policy_image *image, enum call_id call, unsigned *needs)
{
	unsigned triggers = 0;

	FOR_EACH_LAYER (layer, image) {
		const struct clause *clause = image_section(layer.policy, SECTION_TRIGGERS);

		for (; clause < clauses_end(layer.policy); clause++)
			for (const uint16_t *operation = call_operations(call); *operation; operation++)
				if (concerns(clause, call, *operation)) {
					triggers |= 1U << clause->rule;
					*needs |= clause->needs | NEED_STRUCTS;
				}
	}
	return triggers;
}

static bool matches(struct question *question, const struct clause *clause)
{
	const struct request *request = question->request;

	question->path_count = clause->needs & NEED_PATHS ? request->path_count : 0;
	for (question->act = request->acts; question->act < request->acts + request->act_count; question->act++)
		if (concerns(clause, request->call, question->act->operation) &&
		    match_all(question, clause->tests) != ANSWER_NO)
			return true;
	return false;
}

unsigned triggers_matching(const struct policy_image *image, const struct request *request, struct witness *witness)
{
	unsigned triggers = 0;

	FOR_EACH_LAYER (layer, image) {
		struct question question = {.image = layer.policy, .request = request, .witness = witness};
		const struct clause *clause = image_section(layer.policy, SECTION_TRIGGERS);

		for (; clause < clauses_end(layer.policy); clause++)
			if (matches(&question, clause))
				triggers |= 1U << clause->rule;
	}
	return triggers;
}
