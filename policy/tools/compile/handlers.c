/* Compiles the action handler(FILE, FUNCTION, ARGUMENT...). */
#include "policy/core/eval/handlers.h"

#include "policy/tools/compile/arguments.h"
#include "policy/tools/compile/handler_file.h"
#include "policy/tools/syntax/parse.h"
#include "policy/tools/syntax/print.h"

#define ARGUMENT_LIMIT 64

static const char *word_of(struct compiler *compiler, struct term *term)
{
	return term->kind == TERM_NUMBER ? term->text : value_string(compiler, term);
}

/* Like an include, the file is looked for beside the policy that names it. */
static const struct handler_object *object_of(struct compiler *compiler, const struct term *term, const char *name)
{
	const char *from = term->location.source->name, *slash = strrchr(from, '/');

	if (name[0] != '/' && slash)
		name = workspace_format(&compiler->workspace, "%.*s/%s", (int)(slash - from), from, name);
	return handler_object_read(compiler, term, name);
}

static uint32_t add_handler(struct compiler *compiler, const struct term *term, struct image_handler handler,
                            const char *const *words)
{
	struct workspace *workspace = &compiler->workspace;
	const char *key = workspace_format(workspace, "%u", handler.file);
	char buffer[200];
	struct text text = TEXT_OVER(buffer);

	for (size_t i = 0; words[i]; i++)
		key = workspace_format(workspace, "%s %zu %s", key, strlen(words[i]), words[i]);

	uint32_t *number = trie_value(workspace, &compiler->handler_keys, key, strlen(key));

	if (*number)
		return *number - 1;
	if (compiler->handlers.count == HANDLER_LIMIT)
		limit_at(workspace, term->location, "the policy has more than %d different handlers", HANDLER_LIMIT);
	print_term(&text, term, true);
	handler.text = add_string(compiler, buffer, text.length);
	handler.function = compiler->strings.count;
	for (size_t i = 0; words[i]; i++)
		add_string(compiler, words[i], strlen(words[i]));
	*VECTOR_ADD(workspace, &compiler->handlers, struct image_handler) = handler;
	*number = compiler->handlers.count;
	return *number - 1;
}

uint32_t compile_handler(struct compiler *compiler, struct term *term)
{
	const char *words[2 + ARGUMENT_LIMIT + 1] = {0}; /* ends with NULL */
	size_t count = 0;

	if (!term->children || !term->children->next) {
		ERROR(compiler, term, "handler takes a file and a function, as in handler(\"./x.so\", \"on_open\")");
		return 0;
	}
	if (!check_count(compiler, term, 2, 2 + ARGUMENT_LIMIT))
		return 0;
	for (struct term *child = term->children; child; child = child->next)
		if (!(words[count++] = word_of(compiler, child)))
			return 0;

	struct image_handler handler = {.argument_count = count - 2};

	if (!compiler->for_syntax) {
		const struct handler_object *object = object_of(compiler, term->children, words[0]);

		if (!object)
			return 0;
		handler.file = object->offset;
		handler.entry = handler_object_function(compiler, term->children->next, object, words[1]);
	}
	return add_handler(compiler, term, handler, words + 1);
}

uint32_t unless_handled(struct compiler *compiler, struct verdict verdict, uint32_t conditions)
{
	if (verdict.action != ACTION_HANDLER)
		return conditions;
	return add_test(compiler, (struct test){.kind = TEST_UNHANDLED, .operand = verdict.result, .next = conditions});
}

/* A rule with chance, nth or after cannot be repeated, since its copy would count and draw separately. */
static bool is_repeatable(const struct statement *rule)
{
	for (const struct term *condition = rule->conditions; condition; condition = condition->next)
		if (!term_is(condition, TERM_FORM, "at") && !term_is(condition, TERM_FORM, "from") &&
		    !term_is(condition, TERM_FORM, "via") && !term_is(condition, TERM_FORM, "in") &&
		    !term_is(condition, TERM_FORM, "as"))
			return false;
	return true;
}

/* The copy is marked as shipped, so that it gets no warnings. */
static void compile_as_allow(struct compiler *compiler, const struct statement *rule)
{
	struct workspace *workspace = &compiler->workspace;
	struct statement *copy = NEW(workspace, struct statement);
	struct source *source = NEW(workspace, struct source);
	bool wants_warnings = workspace->wants_warnings;

	*source = *rule->location.source;
	source->shipped = true;
	*copy = *rule;
	copy->location.source = source;
	copy->value = term_new(workspace, TERM_NAME, rule->value->location, "allow");
	workspace->wants_warnings = false;
	compile_rule(compiler, copy);
	workspace->wants_warnings = wants_warnings;
}

void permit_handled(struct compiler *compiler)
{
	for (uint32_t index = 1, count = compiler->rules.count; index < count; index++) {
		const struct statement *rule = ((struct written_rule *)compiler->written_rules.items)[index].statement;

		if (((struct rule *)compiler->rules.items)[index].action == ACTION_HANDLER && !is_hook(rule) &&
		    is_repeatable(rule))
			compile_as_allow(compiler, rule);
	}
}
