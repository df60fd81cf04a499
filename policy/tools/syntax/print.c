#include "policy/tools/syntax/print.h"

#include <ctype.h>

static size_t plain_length(const uint8_t *string)
{
	size_t length = 0;

	while (string[length] >= ' ' && string[length] <= '~' && string[length] != '\\' && string[length] != '"')
		length++;
	return length;
}

/* YAML's strings may hold quotes and line breaks as they are. \xNN means the same to a pattern and to PCRE2. */
static void print_string(struct text *text, const char *string)
{
	text_char(text, '"');
	for (const uint8_t *at = (const uint8_t *)string; *at; at++) {
		size_t plain = plain_length(at);
		bool escaped = at[0] == '\\' && at[1];

		if (plain) {
			text_bytes(text, (const char *)at, plain);
			at += plain - 1;
			continue;
		}
		at += escaped;
		if (!isprint(*at)) {
			text_format(text, "\\x%02x", *at);
			continue;
		}
		if (escaped || *at == '"')
			text_char(text, '\\');
		text_char(text, *at);
	}
	text_char(text, '"');
}

void print_terms(struct text *text, const struct term *list, const char *separator, bool expand)
{
	for (; list && !text->cut; list = list->next) {
		print_term(text, list, expand);
		if (list->next)
			text_string(text, separator);
	}
}

void print_term(struct text *text, const struct term *term, bool expand)
{
	const char *expanded = expand ? term->expanded : NULL;

	switch (term->kind) {
	case TERM_FORM:
		text_string(text, term->text);
		text_char(text, '(');
		print_terms(text, term->children, ", ", expand);
		text_char(text, ')');
		break;
	case TERM_VARIABLE:
		text_string(text, expanded ? "" : "${");
		for (const uint8_t *at = (const uint8_t *)(expanded ?: term->text); *at; at++)
			text_format(text, isprint(*at) ? "%c" : "\\x%02x", *at);
		text_string(text, expanded ? "" : "}");
		break;
	case TERM_REGEX:
	case TERM_STRING:
		text_string(text, term->kind == TERM_REGEX ? "re" : "");
		print_string(text, expanded ? expanded : term->text);
		break;
	case TERM_SHIPPED:
		text_format(text, "<%s>", term->text);
		break;
	case TERM_ASSIGNMENT:
		text_format(text, "%s=", term->text);
		print_term(text, term->children, expand);
		break;
	case TERM_FLAGS:
	case TERM_RANGE:
		print_terms(text, term->children, term->kind == TERM_FLAGS ? " | " : "..", expand);
		break;
	default:
		text_string(text, term->text);
	}
}

void print_statement(struct text *text, const struct statement *statement, bool expand)
{
	static const char *const openings[] = {
	        [STATEMENT_RULE] = "",
	        [STATEMENT_EXPECT] = "expect ",
	        [STATEMENT_INCLUDE] = "include ",
	        [STATEMENT_MODE] = "mode",
	        [STATEMENT_DEFAULT] = "default",
	        [STATEMENT_BASE] = "base",
	        [STATEMENT_FLOOR] = "floor",
	        [STATEMENT_CAPABILITIES] = "capabilities",
	        [STATEMENT_GUARD] = "guard ",
	        [STATEMENT_ENVIRONMENT] = "environment",
	        [STATEMENT_PRIVATE] = "private",
	        [STATEMENT_REPORT] = "report",
	};

	text_string(text, openings[statement->kind]);
	if (hooked_function(statement->subjects))
		text_string(text, "function ");
	print_terms(text, hooked_function(statement->subjects) ?: statement->subjects, ", ", expand);
	if (statement->exceptions)
		text_string(text, " except ");
	print_terms(text, statement->exceptions, ", ", expand);
	for (const struct term *condition = statement->conditions; condition; condition = condition->next) {
		text_format(text, " %s ", condition->text);
		print_term(text, condition->children, expand);
	}
	if (statement->kind != STATEMENT_INCLUDE)
		text_char(text, ':');
	print_terms(text, statement->value, ", ", expand);
}

void print_pol(struct text *text, const struct statement *statements)
{
	for (; statements && !text->cut; statements = statements->next) {
		print_statement(text, statements, false);
		text_char(text, '\n');
	}
}
