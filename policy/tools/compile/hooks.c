/* Compiles the rules that hook a function, or rdtsc, the instruction that reads the time-stamp counter. */
#include "policy/core/eval/handlers.h"
#include "policy/tools/compile/arguments.h"

static bool names_hook(const struct term *subject)
{
	return term_is_named(subject) &&
	       (strcasecmp(subject->text, "function") == 0 || strcasecmp(subject->text, "rdtsc") == 0);
}

bool is_hook(const struct statement *rule)
{
	for (const struct term *subject = rule->subjects; subject; subject = subject->next)
		if (names_hook(subject))
			return true;
	return false;
}

bool hook_subject(struct compiler *compiler, const struct statement *rule, char **object, const char **symbol)
{
	struct term *subject = rule->subjects;
	bool is_cycle_counter = strcasecmp(subject->text, "rdtsc") == 0;

	*object = NULL;
	if (subject->next || rule->exceptions) {
		ERROR(compiler, subject, "a function or rdtsc needs a rule to itself");
		return false;
	}
	if (!check_count(compiler, subject, !is_cycle_counter, !is_cycle_counter))
		return false;
	if (is_cycle_counter)
		return true;
	if (!(*object = value_string(compiler, subject->children)))
		return false;
	if (!(*symbol = split_place(*object).symbol))
		ERROR(compiler, subject->children, "a function is named as \"OBJECT:SYMBOL\"");
	return *symbol;
}

void compile_hook(struct compiler *compiler, const struct statement *rule, uint32_t number)
{
	struct image_hook hook = {.rule = number, .place = HOOK_CYCLE_COUNTER};
	const char *symbol;
	char *object;

	if (!hook_subject(compiler, rule, &object, &symbol))
		return;
	if (((struct rule *)compiler->rules.items)[number].action == ACTION_ERRNO)
		ERROR(compiler, rule->value, "only a system call fails with an errno; use return(N)");
	if (compiler->hooks.count == HOOK_LIMIT)
		limit_at(&compiler->workspace, rule->location, "the policy has more than %d hooks", HOOK_LIMIT);
	if (object) {
		hook.place = compile_place_number(compiler, rule->subjects->children);
		hook.is_choosy = object[0] != '*';
	}
	*VECTOR_ADD(&compiler->workspace, &compiler->hooks, struct image_hook) = hook;
}
