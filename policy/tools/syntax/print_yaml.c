/*
 * Writes a tree as YAML. A statement that has no YAML key, or whose order a key would lose, is written among the rules
 * as a .pol string.
 */
#include "policy/tools/syntax/parse.h"
#include "policy/tools/syntax/print.h"
#include "policy/tools/syntax/yaml_arguments.h"

#include <ctype.h>

/* Puts what was written since `start` into single quotes, unless it is a plain word. */
static void quote_since(struct text *text, size_t start)
{
	size_t end = text->length, quotes = 0;
	bool plain = end > start && isalnum((uint8_t)text->bytes[start]);

	for (size_t i = start; i < end; i++) {
		quotes += text->bytes[i] == '\'';
		plain &= isalnum((uint8_t)text->bytes[i]) || strchr("_-.()| ", text->bytes[i]);
	}
	if (plain)
		return;
	for (size_t i = 0; i < quotes + 2; i++)
		text_char(text, '\'');
	if (text->cut)
		return;
	for (char *to = text->bytes + text->length - 1; end > start;) {
		*--to = text->bytes[--end];
		if (*to == '\'')
			*--to = '\'';
	}
	text->bytes[start] = '\'';
}

/* Whether the string can be written without .pol's quotes, and still be read back as the same string. */
static bool reads_as_text(const struct term *term)
{
	if (term->kind != TERM_STRING || yaml_is_expression(term->text) || strcasecmp(term->text, "loader") == 0 ||
	    strcasecmp(term->text, "handler") == 0)
		return false;
	for (const char *at = term->text; *at; at++)
		if (!isprint((uint8_t)*at) || *at == ' ')
			return false;
	return true;
}

static void print_value(struct text *text, const struct term *term, bool is_text)
{
	size_t start = text->length;

	if (is_text && reads_as_text(term))
		text_string(text, term->text);
	else
		print_term(text, term, false);
	quote_since(text, start);
}

static void print_list(struct text *text, const struct term *list, const struct term *subject)
{
	text_char(text, '[');
	for (unsigned position = 0; list && !text->cut; list = list->next, position++) {
		print_value(text, list, subject && yaml_takes_text(subject, position));
		text_string(text, list->next ? ", " : "");
	}
	text_string(text, "]\n");
}

/*
 * Whether the rule can be written as a mapping. That holds each condition once, and would read a variable or a number
 * back as a string where it expects text.
 */
static bool fits_mapping(const struct statement *rule)
{
	unsigned position = 0;

	for (const struct term *one = rule->conditions; one; one = one->next) {
		if (!term_is(one, TERM_FORM, "as") && !term_is_timing(one) && one->children->kind == TERM_VARIABLE)
			return false;
		for (const struct term *other = one->next; other; other = other->next)
			if (strcasecmp(one->text, other->text) == 0)
				return false;
	}
	for (const struct term *argument = rule->subjects->children; argument; argument = argument->next)
		if (yaml_takes_text(rule->subjects, position++) && argument->kind == TERM_NUMBER)
			return false;
	return true;
}

static void print_mapping(struct text *text, const struct statement *rule)
{
	const struct term *subject = rule->subjects;

	text_string(text, hooked_function(subject) ? "function: " : "call: ");
	if (hooked_function(subject)) {
		print_value(text, subject->children, true);
		text_char(text, '\n');
	} else if (subject->next) {
		print_list(text, subject, NULL);
	} else {
		text_format(text, subject->text[0] == '@' ? "'%s'\n" : "%s\n", subject->text);
		if (subject->children) {
			text_string(text, "    args: ");
			print_list(text, subject->children, subject);
		}
	}
	if (rule->exceptions) {
		text_string(text, "    except: ");
		print_list(text, rule->exceptions, NULL);
	}
	for (const struct term *condition = rule->conditions; condition; condition = condition->next) {
		text_format(text, "    %s: ", condition->text);
		print_value(text, condition->children, condition_takes_text(condition));
		text_char(text, '\n');
	}
	text_string(text, "    action: ");
	print_value(text, rule->value, false);
}

static bool same_setting(const struct statement *a, const struct statement *b)
{
	return a->kind == b->kind &&
	       (a->kind != STATEMENT_GUARD || strcasecmp(a->subjects->text, b->subjects->text) == 0);
}

static bool is_setting(const struct statement *statement)
{
	return statement->kind != STATEMENT_RULE && statement->kind != STATEMENT_EXPECT &&
	       statement->kind != STATEMENT_INCLUDE;
}

/*
 * Prints only the first statement of each setting, since a repeat must agree with it. Further statements of a list
 * add up, and print_yaml() puts them among the rules.
 */
static void print_settings(struct text *text, const struct statement *statements, enum statement_kind kind,
                           const char *key)
{
	const struct statement *seen[4];
	unsigned count = 0;

	for (const struct statement *statement = statements; statement; statement = statement->next) {
		bool is_new = statement->kind == kind && count < COUNT(seen);

		for (unsigned i = 0; i < count; i++)
			is_new &= !same_setting(seen[i], statement);
		if (!is_new)
			continue;
		text_string(text, count ? "" : key);
		if (kind == STATEMENT_GUARD)
			text_format(text, "  %s: ", statement->subjects->text);
		if (setting_is_list(kind)) {
			print_list(text, statement->value, NULL);
		} else {
			print_value(text, statement->value, false);
			text_char(text, '\n');
		}
		seen[count++] = statement;
	}
}

void print_yaml(struct text *text, const struct statement *statements)
{
	unsigned rule_count = 0, lists_seen = 0;

	print_settings(text, statements, STATEMENT_MODE, "mode: ");
	print_settings(text, statements, STATEMENT_DEFAULT, "default: ");
	print_settings(text, statements, STATEMENT_BASE, "base: ");
	print_settings(text, statements, STATEMENT_FLOOR, "floor: ");
	print_settings(text, statements, STATEMENT_REPORT, "report: ");
	print_settings(text, statements, STATEMENT_GUARD, "guards:\n");
	print_settings(text, statements, STATEMENT_CAPABILITIES, "capabilities: ");
	print_settings(text, statements, STATEMENT_ENVIRONMENT, "environment: ");
	print_settings(text, statements, STATEMENT_PRIVATE, "private: ");
	for (const struct statement *statement = statements; statement && !text->cut; statement = statement->next) {
		bool adds_to_list = setting_is_list(statement->kind) && lists_seen >> statement->kind & 1;

		lists_seen |= 1U << statement->kind;
		if (is_setting(statement) && !adds_to_list)
			continue;
		text_string(text, rule_count++ ? "  - " : "rules:\n  - ");
		if (statement->kind == STATEMENT_RULE && fits_mapping(statement)) {
			print_mapping(text, statement);
		} else {
			size_t start = text->length;

			print_statement(text, statement, false);
			quote_since(text, start);
		}
		text_char(text, '\n');
	}
	text_string(text, rule_count ? "" : "rules: []\n");
}
