/* Compiles any(), not() and argv(), and hands every other argument to the file for its type. */
#include "policy/tools/compile/arguments.h"

bool check_count(struct compiler *compiler, const struct term *form, size_t least, size_t most)
{
	const struct term *extra = form->children;
	size_t count = 0;

	for (; extra && count < most; extra = extra->next)
		count++;
	if (extra && most)
		ERROR(compiler, extra, "too many arguments: %s takes %zu", form->text, most);
	else if (extra)
		ERROR(compiler, extra, "too many arguments: %s takes none", form->text);
	else if (count < least)
		ERROR(compiler, form, "%s needs an argument, in parentheses", form->text);
	return !extra && count >= least;
}

uint32_t compile_any(struct compiler *compiler, struct term *list, compile_leaf *leaf, const void *context)
{
	struct chain chain = {0};
	bool always = false;

	for (; list && !compiler->workspace.halted; list = list->next) {
		uint32_t test = compile_logic(compiler, list, leaf, context);

		always |= !test;
		chain_add(compiler, &chain, test);
	}
	return always ? 0 : chain_close(compiler, chain, TEST_ANY);
}

uint32_t compile_logic(struct compiler *compiler, struct term *term, compile_leaf *leaf, const void *context)
{
	bool negates = term_is(term, TERM_FORM, "not");

	if (term->kind == TERM_ANY)
		return 0;
	if (!negates && !term_is(term, TERM_FORM, "any"))
		return leaf(compiler, term, context);
	if (!check_count(compiler, term, 1, SIZE_MAX))
		return 0;

	compiler->negated ^= negates;
	uint32_t test = compile_any(compiler, term->children, leaf, context);
	compiler->negated ^= negates;
	return negates ? chain_close(compiler, (struct chain){test, test}, TEST_NOT) : test;
}

static uint32_t compile_text(struct compiler *compiler, struct term *term, struct test test)
{
	if (term->kind == TERM_REGEX)
		return compile_regex(compiler, term, test);

	struct units units = value_units(compiler, term);
	if (!units.items)
		return 0;
	if (test.type != VALUE_PATH)
		return compile_pattern(compiler, term, units, test);
	return chain_close(compiler, compile_path(compiler, term, units, test), TEST_ANY);
}

static uint32_t compile_argv(struct compiler *compiler, struct term *form)
{
	struct chain chain = {0};

	if (!check_count(compiler, form, 1, SIZE_MAX))
		return 0;
	for (struct term *word = form->children; word && !compiler->workspace.halted; word = word->next) {
		struct term *star = word->kind == TERM_ANY
		                            ? term_new(&compiler->workspace, TERM_STRING, word->location, "*")
		                            : NULL;

		chain_add(compiler, &chain, compile_text(compiler, star ?: word, (struct test){.type = VALUE_STRING}));
	}
	compiler->needs |= NEED_ARGV;
	return add_test(compiler, (struct test){.kind = TEST_ARGV, .operand = chain.first});
}

static const char *description(enum value_kind kind)
{
	switch (kind) {
	case VALUE_POINTER:
		return "a pointer, which can only be *, null or a number";
	case VALUE_PATH:
		return "a path, which takes a pattern in double quotes";
	case VALUE_STRING:
		return "a string, which takes a pattern in double quotes";
	case VALUE_ADDRESS:
		return "a socket address, which takes inet(...), host(...), unix(...) or family(...)";
	case VALUE_ARGV:
		return "a list of strings, which takes argv(...)";
	default:
		return "an integer, not a string";
	}
}

static bool is_known_form(struct compiler *compiler, const struct term *term)
{
	static const char *const forms[] = {"any",  "not",  "has",    "lacks", "within", "inet",
	                                    "host", "unix", "family", "argv",  NULL};

	return choose_name(&compiler->workspace, term->location, "form", term->text, forms) >= 0;
}

static uint32_t compile_value(struct compiler *compiler, struct term *term, const void *context)
{
	const struct parameter *parameter = context;
	enum value_kind kind = parameter->kind;
	struct test test = {.field = parameter->field, .type = kind};
	bool is_string = term->kind == TERM_STRING || term->kind == TERM_REGEX;
	bool is_null = term_is(term, TERM_NAME, "null") || term_is(term, TERM_NUMBER, "0");

	if (term_is(term, TERM_STRING, "*") || (term->kind == TERM_FORM && !is_known_form(compiler, term)))
		return 0;
	if (is_null && test.field != FIELD_JUDGED_PATH)
		return compile_integer(compiler, term, parameter);
	if ((kind == VALUE_INTEGER || kind == VALUE_FD || kind == VALUE_POINTER) && !is_string)
		return compile_integer(compiler, term, parameter);
	if ((kind == VALUE_PATH || kind == VALUE_STRING) && (is_string || term->kind == TERM_VARIABLE)) {
		compiler->needs |= kind == VALUE_PATH ? NEED_PATHS : NEED_STRINGS;
		return compile_text(compiler, term, test);
	}
	if (kind == VALUE_PATH && term_is(term, TERM_NAME, "block-device")) {
		compiler->needs |= NEED_PATHS;
		compiler->tests_types |= !term->location.source->shipped;
		test.kind = TEST_BLOCK_DEVICE;
		return add_test(compiler, test);
	}
	if (kind == VALUE_ARGV && term_is(term, TERM_FORM, "argv"))
		return compile_argv(compiler, term);
	if (kind == VALUE_ADDRESS && (term_is(term, TERM_FORM, "inet") || term_is(term, TERM_FORM, "unix") ||
	                              term_is(term, TERM_FORM, "family") || term_is(term, TERM_FORM, "host")))
		return compile_address(compiler, term, parameter);
	if (kind == VALUE_ADDRESS && term_is(term, TERM_NAME, "name-server") && term->location.source->shipped) {
		compiler->needs |= NEED_ADDRESS;
		compiler->uses_resolver = true;
		return add_test(compiler, (struct test){.kind = TEST_NAME_SERVER});
	}
	ERROR(compiler, term, "'%s' is %s", parameter->name, description(kind));
	return 0;
}

uint32_t compile_argument(struct compiler *compiler, struct term *term, const struct parameter *parameter)
{
	return compile_logic(compiler, term, compile_value, parameter);
}
