/* Replaces variables, decodes escapes, and reads numbers and constants. */
#include "policy/tools/compile/values.h"

#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>

#define STRING_LIMIT 65536

/* `written` is NAME, or NAME:-DEFAULT. */
static const char *variable(struct compiler *compiler, const struct term *term, const char *written)
{
	const char *fallback = strstr(written, ":-");
	const char *name = fallback ? workspace_copy(&compiler->workspace, written, fallback - written) : written;
	const char *value = variable_value(compiler, name);

	if (value && *value)
		return value;
	if (fallback && fallback[2])
		return fallback + 2;
	/* The rest of the statement cannot be checked without the value. */
	compiler->workspace.muted |= compiler->for_syntax;
	ERROR(compiler, term, "${%.60s} is %s; give it a value with -D %.60s=VALUE or in the environment", name,
	      value ? "empty" : "not set", name);
	return NULL;
}

static void put_literal(struct text *text, const char *value, bool for_regex)
{
	for (; *value; value++)
		if (for_regex && !isalnum((uint8_t)*value) && *value != '/')
			text_format(text, "\\x%02x", (uint8_t)*value);
		else
			text_format(text, strchr("*$\\\"", *value) ? "\\%c" : "%c", *value);
}

static bool substitute(struct compiler *compiler, struct term *term, const char *at, struct text *text)
{
	while (*at && !text->cut) {
		if (at[0] != '$' || at[1] != '{') {
			size_t length = at[0] == '\\' && at[1] ? 2 : 1;

			text_bytes(text, at, length);
			at += length;
			continue;
		}
		const char *end = strchr(at, '}');
		if (!end || end == at + 2) {
			ERROR(compiler, term, "a variable is written ${NAME}; a plain dollar sign is \\$");
			return false;
		}
		const char *value =
		        variable(compiler, term, workspace_copy(&compiler->workspace, at + 2, end - at - 2));
		if (!value)
			return false;
		put_literal(text, value, term->kind == TERM_REGEX);
		at = end + 1;
	}
	return true;
}

const char *value_expanded(struct compiler *compiler, struct term *term)
{
	struct workspace *workspace = &compiler->workspace;
	const char *written =
	        term->kind == TERM_VARIABLE ? workspace_format(workspace, "${%s}", term->text) : term->text;
	char buffer[STRING_LIMIT];

	if (strlen(written) < STRING_LIMIT && !strstr(written, "${"))
		return written;
	struct text text = TEXT_OVER(buffer);
	if (!substitute(compiler, term, written, &text))
		return NULL;
	if (text.cut) {
		ERROR(compiler, term, "this string is longer than %d KiB", STRING_LIMIT >> 10);
		return NULL;
	}
	const char *expanded = workspace_copy(workspace, buffer, text.length);
	term->expanded = term->kind == TERM_VARIABLE ? workspace_format(workspace, "\"%s\"", expanded) : expanded;
	return expanded;
}

/* The byte that an escape stands for, or -1. `at` is after the backslash, and moves to the escape's last character. */
static int unescape(const char **at)
{
	static const char letters[] = "*\"$\\ntr", bytes[] = "*\"$\\\n\t\r";
	const char *escape = *at, *letter = *escape ? strchr(letters, *escape) : NULL;

	if (letter)
		return bytes[letter - letters];
	if (escape[0] != 'x' || !isxdigit((uint8_t)escape[1]) || !isxdigit((uint8_t)escape[2]))
		return -1;
	*at += 2;
	return (int)strtol((char[]){escape[1], escape[2], '\0'}, NULL, 16);
}

struct units value_units(struct compiler *compiler, struct term *term)
{
	if (!term_is_text(term)) {
		ERROR(compiler, term, "expected a string in double quotes");
		return (struct units){0};
	}
	const char *at = value_expanded(compiler, term);
	if (!at)
		return (struct units){0};

	struct units units = {workspace_take(&compiler->workspace, strlen(at) * sizeof(uint16_t)), 0};
	for (; *at; at++) {
		int unit = *at == '*' ? UNIT_STAR : (uint8_t)*at;

		if (*at == '\\' && (at++, unit = unescape(&at)) < 0) {
			ERROR(compiler, term,
			      "unknown escape '\\%.1s'; a string has \\* \\\" \\$ \\\\ \\n \\t \\r and \\xNN", at);
			return (struct units){0};
		}
		units.items[units.count++] = unit;
	}
	return units;
}

char *value_bytes(struct compiler *compiler, struct term *term, size_t *length)
{
	struct units units = value_units(compiler, term);
	char *bytes = units.items ? workspace_take(&compiler->workspace, units.count + 1) : NULL;

	for (size_t i = 0; bytes && i < units.count; i++)
		bytes[i] = units.items[i] == UNIT_STAR ? '*' : units.items[i];
	if (length) {
		*length = units.count;
	} else if (bytes && strlen(bytes) < units.count) {
		ERROR(compiler, term, "this string cannot hold a NUL");
		return NULL;
	}
	return bytes;
}

static bool read_number(struct compiler *compiler, const struct term *term, const char *digits, int64_t *value)
{
	char *end;

	errno = 0;
	*value = *digits == '-' ? strtoll(digits, &end, 0) : (int64_t)strtoull(digits, &end, 0);
	if (*end || !isdigit((uint8_t)digits[*digits == '-']))
		ERROR(compiler, term, "'%.40s' is not a number%s", digits,
		      digits[0] == '0' && isdigit((uint8_t)*end) ? "; a leading 0 means octal" : "");
	else if (errno)
		ERROR(compiler, term, "%.40s does not fit in 64 bits", digits);
	else
		return true;
	return false;
}

static bool read_constant(struct compiler *compiler, const struct term *term, enum constant_family family,
                          int64_t *value)
{
	const struct constant *constant = constant_find(term->text);
	struct nearest nearest = {.word = term->text};

	*value = constant ? constant->value : 0;
	if (constant || term_is(term, TERM_NAME, "null"))
		return true;

	if (term_is(term, TERM_NAME, "readonly")) {
		ERROR(compiler, term, "readonly stands alone for an open's flags, or in any(...) or not(...)");
		return false;
	}

	/* The argument's own family goes first, because the first of two equally near names is the one suggested. */
	for (size_t i = 0; i < constant_count; i++)
		if (constants[i].family == family)
			nearest_offer(&nearest, constants[i].name);
	nearest_offer(&nearest, family == FAMILY_OPEN ? "readonly" : "null");
	for (size_t i = 0; i < constant_count && family != FAMILY_ERRNO; i++)
		nearest_offer(&nearest, constants[i].name);
	error_unknown(&compiler->workspace, term->location, family == FAMILY_ERRNO ? "errno" : "constant", nearest);
	return false;
}

bool value_integer(struct compiler *compiler, struct term *term, enum constant_family family, int64_t *value)
{
	bool valid = true;

	*value = 0;
	switch (term->kind) {
	case TERM_NUMBER:
		return read_number(compiler, term, term->text, value);
	case TERM_NAME:
		return read_constant(compiler, term, family, value);
	case TERM_VARIABLE:
		term->expanded = variable(compiler, term, term->text);
		return term->expanded && read_number(compiler, term, term->expanded, value);
	case TERM_FLAGS:
		for (struct term *flag = term->children; flag && !compiler->workspace.halted; flag = flag->next) {
			int64_t one;

			valid &= value_integer(compiler, flag, family, &one);
			*value |= one;
		}
		return valid;
	case TERM_STRING:
	case TERM_REGEX:
		ERROR(compiler, term, "expected an integer, not a string");
		return false;
	default:
		ERROR(compiler, term, "expected a number or a constant");
		return false;
	}
}

bool value_for(struct compiler *compiler, struct term *term, const struct parameter *parameter, uint64_t *value)
{
	uint64_t mask = width_mask(parameter);
	int64_t whole;

	if (!value_integer(compiler, term, parameter->family, &whole))
		return false;
	*value = whole & mask;
	if ((uint64_t)whole <= mask || (whole < 0 && (uint64_t)~whole <= mask >> 1))
		return true;
	ERROR(compiler, term, "this does not fit in '%s', of which the kernel reads %u bits", parameter->name,
	      parameter->bits);
	return false;
}
