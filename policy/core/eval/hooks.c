/* Judges a call of a hooked function, or a read of the CPU's counter. */
#include "policy/core/eval/handlers.h"
#include "policy/core/eval/match.h"

struct verdict policy_judge_hooks(const struct policy_image *image, const struct hook_set *hooks,
                                  struct witness *witness, uint32_t *hook)
{
	struct question question = {.image = image, .witness = witness};

	for (*hook = 0; *hook < image_hook_count(image); ++*hook) {
		uint32_t number = image_hook(image, *hook)->rule;
		const struct rule *rule = image_rule(image, number);

		if (!(hooks->words[*hook / 64] >> *hook % 64 & 1))
			continue;

		enum answer answer = match_caller(&question, rule);

		if (answer == ANSWER_NO || !match_timing(&question, rule))
			continue;
		if (answer == ANSWER_YES)
			return image_verdict(image, number, REASON_RULE);
		if (!action_permits(rule->action))
			return image_verdict(image, number, REASON_STACK_ASSUMED);
	}
	return (struct verdict){ACTION_ALLOW, REASON_NO_HOOK, 0, 0};
}
