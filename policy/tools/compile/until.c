/* Compiles the condition `until`, and finds the triggers that a written call names. */
#include "policy/describe/triggers.h"
#include "policy/tools/compile/subjects.h"
#include "policy/tools/syntax/print.h"

#include <ctype.h>

/* Triggers are told apart by this text. NULL after an error. */
static const char *text_of(struct compiler *compiler, const struct term *call)
{
	char buffer[PATH_MAX];
	struct text text = TEXT_OVER(buffer);

	if (!term_is_named(call)) {
		ERROR(compiler, call, "expected a call, such as accept, or ready");
		return NULL;
	}
	if (call->children)
		print_term(&text, call, false);
	else
		text_string(&text, call->text);
	if (text.cut) {
		ERROR(compiler, call, "this call is too long to follow until");
		return NULL;
	}
	for (char *letter = buffer; *letter && *letter != '('; letter++)
		*letter = (char)tolower((uint8_t)*letter);
	return workspace_copy(&compiler->workspace, buffer, text.length);
}

static uint32_t number_of(const struct compiler *compiler, const char *text)
{
	uint32_t trigger = 0;

	while (trigger < compiler->trigger_count && strcmp(compiler->triggers[trigger], text) != 0)
		trigger++;
	return trigger;
}

static bool names_host(const struct term *term)
{
	for (; term; term = term->next)
		if (term_is(term, TERM_FORM, "host") || names_host(term->children))
			return true;
	return false;
}

static void add_trigger(struct compiler *compiler, const struct statement *rule, struct term *call, const char *text)
{
	compiler->triggers[compiler->trigger_count++] = text;
	if (path_group_access(call->text))
		ERROR(compiler, call, "until takes a call, and not a @path group; name one, such as open(\"PATH\")");
	else if (names_host(call->children))
		ERROR(compiler, call, "a call after until cannot have host(); name the port, as in inet(\"*\", 443)");
	else if (strcmp(text, "ready") != 0)
		compile_trigger_call(compiler, rule, call, compiler->trigger_count - 1);
}

static uint32_t compile_trigger(struct compiler *compiler, const struct statement *rule, struct term *call,
                                uint32_t conditions)
{
	if (term_is(call, TERM_FORM, "any") && call->children) {
		for (struct term *one = call->children; one; one = one->next)
			conditions = compile_trigger(compiler, rule, one, conditions);
		return conditions;
	}

	const char *text = text_of(compiler, call);
	uint32_t trigger = text ? number_of(compiler, text) : 0;

	if (trigger == TRIGGER_LIMIT)
		ERROR(compiler, call, "until is followed by more than %d different calls", TRIGGER_LIMIT);
	else if (text && trigger == compiler->trigger_count)
		add_trigger(compiler, rule, call, text);
	return add_test(compiler, (struct test){.kind = TEST_UNTIL, .next = conditions, .operand = trigger});
}

uint32_t compile_until(struct compiler *compiler, const struct statement *rule, uint32_t conditions)
{
	for (const struct term *condition = rule->conditions; condition; condition = condition->next) {
		if (!term_is(condition, TERM_FORM, "until"))
			continue;
		if (names_host(rule->subjects))
			ERROR(compiler, condition,
			      "a rule with host() cannot end, since its names could still be looked up");
		else if (compiler->permits)
			conditions = compile_trigger(compiler, rule, condition->children, conditions);
		else
			ERROR(compiler, condition,
			      "until is for a rule that permits, with allow or log: rights only ever end");
	}
	return conditions;
}

unsigned triggers_written(struct compiler *compiler, const struct term *conditions)
{
	unsigned fired = 0;

	for (const struct term *condition = conditions; condition; condition = condition->next) {
		const struct term *call = condition->children;
		const char *text =
		        term_is(condition, TERM_FORM, "after") && term_is_named(call) ? text_of(compiler, call) : NULL;

		if (text && number_of(compiler, text) == compiler->trigger_count)
			ERROR(compiler, call, "no rule has 'until %.80s'; write the call as the rule does", text);
		else if (text)
			fired |= 1U << number_of(compiler, text);
	}
	return fired;
}
