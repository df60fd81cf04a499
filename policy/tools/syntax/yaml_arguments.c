#include "policy/tools/syntax/yaml_arguments.h"

#include "policy/tools/syntax/diagnostics.h"
#include "policy/tools/syntax/parse.h"
#include "policy/tools/syntax/signature.h"

#define KEY_LIMIT 16

static bool starts_with(const char *text, const char *start)
{
	return strncasecmp(text, start, strlen(start)) == 0;
}

bool yaml_is_expression(const char *text)
{
	static const char *const starts[] = {"\"",           "re\"",         "any(",        "not(",
	                                     "\xe2\x80\x9c", "\xe2\x80\x9d", "\xe2\x80\x98"};

	for (size_t i = 0; i < COUNT(starts); i++)
		if (starts_with(text, starts[i]))
			return true;
	return strcmp(text, "*") == 0 || strcasecmp(text, "null") == 0 || strcasecmp(text, "block-device") == 0;
}

static struct term *list_value(struct workspace *workspace, const struct node *list, const char *form, bool is_text)
{
	struct term *term = term_new(workspace, TERM_FORM, list->location, form), **link = &term->children;

	for (const struct node *item = list->children; item; item = item->next, link = &(*link)->next)
		if (!(*link = yaml_value(workspace, item, is_text)))
			return NULL;
	return term;
}

struct term *yaml_value(struct workspace *workspace, const struct node *node, bool is_text)
{
	if (node->kind == NODE_LIST)
		return list_value(workspace, node, "any", is_text);
	if (node->kind == NODE_MAPPING || (!*node->text && !node->quoted)) {
		error_at(workspace, node->location, "expected a value");
		return NULL;
	}
	/* A path where none belongs becomes a string too, since the compiler gives a better error than the parser. */
	if (is_text ? !yaml_is_expression(node->text) : *node->text == '/') {
		struct term *string = term_new(workspace, TERM_STRING, node->location, node->text);

		string->location.column -= string->location.column > 1;
		return string;
	}

	struct term *term = parse_terms(workspace, node->text, node->location);
	if (term && term->next)
		error_at(workspace, term->next->location, "expected one value; a list goes in [ ]");
	return term && !term->next ? term : NULL;
}

bool yaml_takes_text(const struct term *subject, unsigned position)
{
	struct signature signature = signature_of(subject->text);

	if (position >= signature.count)
		return subject->text[0] == '@';
	return signature.parameters[position].kind == VALUE_PATH || signature.parameters[position].kind == VALUE_STRING;
}

static struct term *argument(struct workspace *workspace, const struct term *subject, unsigned position,
                             const struct node *node)
{
	struct signature signature = signature_of(subject->text);

	if (node->kind == NODE_LIST && position < signature.count && signature.parameters[position].kind == VALUE_ARGV)
		return list_value(workspace, node, "argv", true);
	return yaml_value(workspace, node, yaml_takes_text(subject, position));
}

static bool merge_keys(struct workspace *workspace, const struct node *merged, const char *what,
                       const char *const *names, const struct node **values)
{
	const struct node *inherited[KEY_LIMIT] = {0};

	if (merged->kind == NODE_LIST) {
		for (const struct node *item = merged->children; item; item = item->next)
			if (!merge_keys(workspace, item, what, names, values))
				return false;
		return true;
	}
	bool valid = yaml_keys(workspace, merged, what, names, inherited);
	for (size_t i = 0; names[i]; i++)
		values[i] = values[i] ?: inherited[i];
	return valid;
}

bool yaml_keys(struct workspace *workspace, const struct node *mapping, const char *what, const char *const *names,
               const struct node **values)
{
	const struct node *merged = NULL;
	bool valid = true;

	if (mapping->kind != NODE_MAPPING) {
		error_at(workspace, mapping->location, "expected a mapping here, as in '%s: ...'", names[0]);
		return false;
	}
	for (const struct node *key = mapping->children; key && !workspace->halted; key = key->next->next) {
		const struct node **slot = &merged;

		if (strcmp(key->text, "<<") != 0) {
			int index = choose_name(workspace, key->location, what, key->text, names);
			slot = index < 0 ? NULL : &values[index];
		}
		if (slot && *slot)
			error_at(workspace, key->location, "duplicate key '%s'", key->text);
		if (slot && !*slot)
			*slot = key->next;
		else
			valid = false;
	}
	return (!merged || merge_keys(workspace, merged, what, names, values)) && valid;
}

static bool arguments_by_name(struct workspace *workspace, struct term *subject, const struct node *mapping)
{
	struct signature signature = signature_of(subject->text);
	const char *names[CALL_ARGUMENTS + 1] = {subject->text[0] == '@' ? "path" : NULL};
	const struct node *values[CALL_ARGUMENTS] = {0};
	struct term **link = &subject->children;

	if (!signature.name && !names[0])
		return true; /* the compiler reports the name */
	for (unsigned i = 0; i < signature.count; i++)
		names[i] = signature.parameters[i].name;
	if (!names[0] && mapping->children) {
		error_at(workspace, mapping->location, "%s takes no arguments", subject->text);
		return false;
	}
	bool valid = yaml_keys(workspace, mapping, "argument", names, values);
	unsigned count = CALL_ARGUMENTS;
	while (count && !values[count - 1])
		count--;
	for (unsigned i = 0; i < count; i++, link = &(*link)->next) {
		*link = values[i] ? argument(workspace, subject, i, values[i])
		                  : term_new(workspace, TERM_ANY, mapping->location, "*");
		if (!*link)
			return false;
	}
	return valid;
}

bool yaml_arguments(struct workspace *workspace, struct term *subject, const struct node *arguments)
{
	struct term **link = &subject->children;
	unsigned position = 0;
	bool valid = true;

	if (subject->kind != TERM_NAME) {
		error_at(workspace, subject->location, "with 'args', 'call' holds names alone");
		return false;
	}
	subject->kind = TERM_FORM;
	if (arguments->kind == NODE_MAPPING)
		return arguments_by_name(workspace, subject, arguments);
	if (arguments->kind == NODE_SCALAR)
		return (*link = argument(workspace, subject, 0, arguments));
	for (const struct node *item = arguments->children; item; item = item->next)
		if ((*link = argument(workspace, subject, position++, item)))
			link = &(*link)->next;
		else
			valid = false;
	return valid;
}
