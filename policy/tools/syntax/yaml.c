/* From YAML's nodes to the same tree that .pol gives. */
#include "policy/tools/syntax/diagnostics.h"
#include "policy/tools/syntax/parse.h"
#include "policy/tools/syntax/yaml_arguments.h"

#include <ctype.h>

struct document {
	struct workspace *workspace;
	struct statement **link;
};

static struct statement *append(struct document *document, struct statement statement)
{
	struct statement *copy = NEW(document->workspace, struct statement);

	*copy = statement;
	*document->link = copy;
	document->link = &copy->next;
	return copy;
}

static bool is_empty(const struct node *node)
{
	return !node || (node->kind == NODE_SCALAR && !node->quoted && (!*node->text || strcmp(node->text, "~") == 0));
}

/* Where a list is expected, one item may stand alone. */
static const struct node *first_item(const struct node *list)
{
	return is_empty(list) ? NULL : list->kind == NODE_LIST ? list->children : list;
}

static const struct node *next_item(const struct node *list, const struct node *item)
{
	return list->kind == NODE_LIST ? item->next : NULL;
}

static bool read_names(struct workspace *workspace, const struct node *node, struct term **link)
{
	bool valid = true;

	for (const struct node *item = first_item(node); item; item = next_item(node, item)) {
		if (item->kind != NODE_SCALAR)
			error_at(workspace, item->location, "expected a name");
		else
			*link = parse_terms(workspace, item->text, item->location);
		valid &= *link != NULL;
		while (*link)
			link = &(*link)->next;
	}
	return valid;
}

static struct term *read_condition(struct workspace *workspace, const char *name, const struct node *node)
{
	bool is_keyword = node->kind == NODE_SCALAR && !node->quoted &&
	                  (strcasecmp(node->text, "loader") == 0 || strcasecmp(node->text, "handler") == 0);
	struct term *condition = term_new(workspace, TERM_FORM, node->location, name);

	condition->children = yaml_value(workspace, node, !is_keyword && condition_takes_text(condition));
	return condition->children ? condition : NULL;
}

enum {
	KEY_CALL,
	KEY_ARGS,
	KEY_EXCEPT,
	KEY_ACTION,
	KEY_FUNCTION,
	KEY_CONDITIONS
};

static void read_rule(struct document *document, const struct node *mapping)
{
	static const char *const keys[] = {"call", "args", "except", "action", "function", "at",    "from", "via",
	                                   "in",   "as",   "chance", "nth",    "after",    "until", NULL};
	struct workspace *workspace = document->workspace;
	const struct node *values[COUNT(keys)] = {0};
	struct statement rule = {.kind = STATEMENT_RULE, .location = mapping->location};
	struct term **link = &rule.conditions;
	bool known = yaml_keys(workspace, mapping, "key", keys, values);
	bool valid = read_names(workspace, values[KEY_CALL], &rule.subjects);

	if (values[KEY_FUNCTION] && (values[KEY_CALL] || values[KEY_ARGS]))
		error_at(workspace, mapping->location, "a rule on a function has no 'call' or 'args'");
	else if (values[KEY_FUNCTION])
		valid = (rule.subjects = read_condition(workspace, "function", values[KEY_FUNCTION])) != NULL;
	if (known && valid && (!rule.subjects || is_empty(values[KEY_ACTION])))
		error_at(workspace, mapping->location, "this rule has no '%s'", rule.subjects ? "action" : "call");
	for (struct term *subject = rule.subjects; subject && values[KEY_ARGS]; subject = subject->next)
		valid &= !workspace->halted && yaml_arguments(workspace, subject, values[KEY_ARGS]);
	valid &= read_names(workspace, values[KEY_EXCEPT], &rule.exceptions);
	for (size_t i = KEY_CONDITIONS; keys[i]; i++)
		if (values[i] && (*link = read_condition(workspace, keys[i], values[i])))
			link = &(*link)->next;
	if (!is_empty(values[KEY_ACTION]))
		rule.value = yaml_value(workspace, values[KEY_ACTION], false);
	if (valid && rule.subjects && rule.value)
		count_statement(workspace, append(document, rule));
}

static void read_rules(struct document *document, const struct node *rules)
{
	for (const struct node *item = first_item(rules); item; item = next_item(rules, item)) {
		if (document->workspace->halted)
			return;
		if (item->kind == NODE_LIST)
			error_at(document->workspace, item->location,
			         "a rule is a mapping, or a .pol statement in quotes");
		else if (item->kind == NODE_MAPPING)
			read_rule(document, item);
		else
			*document->link =
			        parse_statements(document->workspace, item->text, strlen(item->text), item->location);
		while (*document->link)
			document->link = &(*document->link)->next;
	}
}

static void read_includes(struct document *document, const struct node *includes)
{
	for (const struct node *item = first_item(includes); item; item = next_item(includes, item)) {
		struct term *file = yaml_value(document->workspace, item, item->text[0] != '<');

		if (file)
			append(document, (struct statement){
			                         .kind = STATEMENT_INCLUDE, .location = item->location, .value = file});
	}
}

static void read_setting(struct document *document, enum statement_kind kind, const struct node *node,
                         struct term *name)
{
	struct term *value = node ? yaml_value(document->workspace, node, false) : NULL;

	if (value)
		append(document,
		       (struct statement){.kind = kind, .location = node->location, .subjects = name, .value = value});
}

static void read_guards(struct document *document, const struct node *mapping)
{
	static const char *const names[] = {"exec", "stack", "caller", NULL};
	const struct node *values[COUNT(names)] = {0};

	if (!is_empty(mapping))
		yaml_keys(document->workspace, mapping, "guard", names, values);
	for (size_t i = 0; names[i]; i++)
		if (values[i])
			read_setting(document, STATEMENT_GUARD, values[i],
			             term_new(document->workspace, TERM_NAME, values[i]->location, names[i]));
}

static void read_list(struct document *document, enum statement_kind kind, const struct node *list)
{
	struct statement statement = {.kind = kind, .location = list->location};

	if (!read_names(document->workspace, list, &statement.value))
		return;
	if (!statement.value)
		statement.value = term_new(document->workspace, TERM_NAME, list->location, "none");
	append(document, statement);
}

/* Text that is a string as it stands, unless it has .pol's quotes. */
static struct term *read_text(struct workspace *workspace, const struct node *node, const char *text)
{
	struct node rest = *node;

	rest.text = text;
	return *text == '"' ? yaml_value(workspace, &rest, false)
	                    : term_new(workspace, TERM_STRING, node->location, text);
}

/* Whether .pol reads the text as one word. */
static bool is_word(const char *text)
{
	for (const char *at = text; *at; at++)
		if (!isalnum((uint8_t)*at) && *at != '_' &&
		    (at == text || !strchr(".-", *at) || !at[1] || strchr(".-", at[1])))
			return false;
	return *text && !isdigit((uint8_t)*text);
}

/* NAME, PATTERN*, NAME=VALUE, or a mapping of one NAME to its VALUE. */
static struct term *read_variable(struct workspace *workspace, const struct node *item)
{
	const struct node *key = item->kind == NODE_MAPPING ? item->children : item;
	const struct node *value = key && key != item ? key->next : NULL;

	if (!key || key->kind != NODE_SCALAR || (value && (value->kind != NODE_SCALAR || value->next))) {
		error_at(workspace, item->location, "expected NAME, PATTERN* or NAME=VALUE");
		return NULL;
	}

	size_t length = value ? strlen(key->text) : strcspn(key->text, "=");
	bool assigns = value || key->text[length];

	if (*key->text == '"' ? !value : !assigns && !is_word(key->text))
		return read_text(workspace, key, key->text);

	struct term *term = term_new(workspace, TERM_NAME, key->location, workspace_copy(workspace, key->text, length));

	if (!is_word(term->text)) {
		error_at(workspace, key->location, "expected a variable's name before the value");
		return NULL;
	}
	if (!assigns)
		return term;
	term->kind = TERM_ASSIGNMENT;
	term->children =
	        value ? read_text(workspace, value, value->text) : read_text(workspace, key, key->text + length + 1);
	return term->children ? term : NULL;
}

static void read_environment(struct document *document, const struct node *list)
{
	struct statement statement = {.kind = STATEMENT_ENVIRONMENT, .location = list->location};
	struct term **link = &statement.value;

	for (const struct node *item = first_item(list); item; item = next_item(list, item))
		if ((*link = read_variable(document->workspace, item)))
			link = &(*link)->next;
	if (!statement.value)
		statement.value = term_new(document->workspace, TERM_NAME, list->location, "none");
	append(document, statement);
}

enum {
	KEY_MODE,
	KEY_DEFAULT,
	KEY_BASE,
	KEY_FLOOR,
	KEY_GUARDS,
	KEY_CAPABILITIES,
	KEY_RULES,
	KEY_INCLUDE,
	KEY_ENVIRONMENT,
	KEY_PRIVATE,
	KEY_REPORT
};

struct statement *parse_yaml(struct workspace *workspace, const struct source *source)
{
	static const char *const keys[] = {"mode",  "default", "base",        "floor",   "guards", "capabilities",
	                                   "rules", "include", "environment", "private", "report", NULL};
	const struct node *values[COUNT(keys)] = {0}, *root = yaml_nodes(workspace, source);
	struct statement *first = NULL;
	struct document document = {workspace, &first};

	if (!root)
		return NULL;
	yaml_keys(workspace, root, "key", keys, values);
	read_setting(&document, STATEMENT_MODE, values[KEY_MODE], NULL);
	read_setting(&document, STATEMENT_DEFAULT, values[KEY_DEFAULT], NULL);
	read_setting(&document, STATEMENT_BASE, values[KEY_BASE], NULL);
	read_setting(&document, STATEMENT_FLOOR, values[KEY_FLOOR], NULL);
	read_setting(&document, STATEMENT_REPORT, values[KEY_REPORT], NULL);
	read_guards(&document, values[KEY_GUARDS]);
	if (values[KEY_CAPABILITIES])
		read_list(&document, STATEMENT_CAPABILITIES, values[KEY_CAPABILITIES]);
	if (values[KEY_ENVIRONMENT])
		read_environment(&document, values[KEY_ENVIRONMENT]);
	if (!is_empty(values[KEY_PRIVATE]))
		read_list(&document, STATEMENT_PRIVATE, values[KEY_PRIVATE]);
	read_rules(&document, values[KEY_RULES]);
	read_includes(&document, values[KEY_INCLUDE]);
	return first;
}
