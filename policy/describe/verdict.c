#include "policy/describe/verdict.h"

#include "policy/core/eval/handlers.h"

const char *policy_handler_text(const struct policy_image *image, struct verdict verdict)
{
	return image_string(image, image_handler(image, verdict.result)->text);
}

static const char *mode_of(const struct policy_image *image, const struct rule *rule)
{
	bool is_whitelist = false;

	FOR_EACH_LAYER (layer, image)
		if (image_rule(image, layer.policy->first_rule) == rule)
			is_whitelist = layer.policy->settings.whitelist;
	return is_whitelist ? "mode:whitelist" : "mode:blacklist";
}

void policy_print_rule(struct text *text, const struct policy_image *image, struct verdict verdict)
{
	const struct rule *rule = image_rule(image, verdict.rule);

	if (verdict.reason == REASON_MISSING || verdict.reason == REASON_EXISTS || verdict.reason == REASON_LEADS)
		text_string(text, "probe");
	else if (verdict.reason == REASON_UNKNOWN_CALL)
		text_string(text, "unknown-call");
	else if (verdict.reason == REASON_NO_HOOK)
		text_string(text, "no-hook");
	else if (rule->origin == ORIGIN_EXEC_GUARD)
		text_string(text, "guard exec");
	else if (rule->origin == ORIGIN_MODE)
		text_string(text, mode_of(image, rule));
	else
		text_format(text, "%s:%u", image_string(image, rule->file), rule->line);
}

static void print_decider(struct text *text, const struct policy_image *image, const struct rule *rule)
{
	const char *file = image_string(image, rule->file), *statement = image_string(image, rule->text);

	if (rule->origin == ORIGIN_MODE)
		text_format(text, "no rule%s%s matches (%s)", *file ? " in " : "", file, mode_of(image, rule));
	else if (rule->origin == ORIGIN_EXEC_GUARD)
		text_string(text,
		            "guard exec refuses writable or anonymous executable memory; include <jit> turns it off");
	else
		text_format(text, "%s:%u says %s", file, rule->line, *statement ? statement : "allow");
	if (rule->origin == ORIGIN_ESCAPES && image->settings.implies_escapes)
		text_string(text, " (a blacklist that refuses a path or an address implies <escapes>)");
}

static const char *remark(enum reason reason)
{
	switch (reason) {
	case REASON_MISSING:
		return ", but the path does not exist";
	case REASON_EXISTS:
		return ", but the path exists already";
	case REASON_LEADS:
		return ", but the path leads to one that is permitted";
	case REASON_MOVED:
		return ", but the call no longer reaches what was judged at first";
	case REASON_HIDDEN:
		return "; this call does not show the argument that the rule tests, so it gets ENOSYS";
	case REASON_MATCH_LIMIT:
		return "; its regular expression exceeded the match limit, which refuses the call";
	case REASON_STACK_ASSUMED:
		return "; the stack could not be walked far enough to rule that caller out";
	case REASON_NOT_DUE:
		return "; an earlier rule decides some such calls, by chance, nth or after";
	case REASON_ENDED:
		return "; an earlier rule permitted it, but the call after its `until` has been made";
	case REASON_STACK_DOUBTED:
		return "; the stack could not be walked far enough to find the caller that a rule permits";
	default:
		return "";
	}
}

void policy_print_reason(struct text *text, const struct policy_image *image, struct verdict verdict)
{
	if (verdict.reason == REASON_UNKNOWN_CALL) {
		text_string(text, "this release does not know the call");
		return;
	}
	if (verdict.reason == REASON_NO_HOOK) {
		text_string(text, "no rule hooks it");
		return;
	}
	if (verdict.reason == REASON_LOOKUP) {
		text_string(text, "no rule with host() permits looking this name up");
		return;
	}
	if (verdict.reason == REASON_UNRESOLVED) {
		text_string(text, "the call's arguments could not be examined");
		return;
	}
	if (verdict.reason == REASON_NEW_NAME)
		text_string(text, "it would give a refused file a new name; under the old one, ");
	print_decider(text, image, image_rule(image, verdict.rule));
	text_string(text, remark(verdict.reason));
}
