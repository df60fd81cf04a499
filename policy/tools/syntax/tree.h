/*
 * A policy as it was written, in either syntax. Nothing here has been given a meaning yet: names are not looked up,
 * variables not replaced and includes not read. So a tree can be printed in the other syntax without loss.
 */
#pragma once

#include "policy/tools/syntax/source.h"

#include <string.h>

enum term_kind {
	TERM_ANY,        /* * */
	TERM_NUMBER,     /* -1 */
	TERM_NAME,       /* O_RDONLY, getpid, @basic-io */
	TERM_FORM,       /* text(children): has(O_APPEND), open("/x"), errno(EPERM) */
	TERM_VARIABLE,   /* ${text} */
	TERM_STRING,     /* "text", with its escapes as written */
	TERM_REGEX,      /* re"text" */
	TERM_SHIPPED,    /* <text> */
	TERM_FLAGS,      /* children, joined by | */
	TERM_RANGE,      /* two children, joined by .. */
	TERM_ASSIGNMENT, /* text=child, which is a string */
};

struct term {
	enum term_kind kind;
	struct location location;
	const char *text;
	const char *expanded; /* the text with its variables replaced, once the compiler has seen it */
	struct term *children;
	struct term *next;
};

enum statement_kind {
	STATEMENT_RULE,
	STATEMENT_EXPECT,
	STATEMENT_INCLUDE,
	STATEMENT_MODE,
	STATEMENT_DEFAULT,
	STATEMENT_BASE,
	STATEMENT_FLOOR,
	STATEMENT_CAPABILITIES,
	STATEMENT_GUARD,
	STATEMENT_ENVIRONMENT,
	STATEMENT_PRIVATE,
	STATEMENT_REPORT,
};

struct statement {
	enum statement_kind kind;
	struct location location;
	struct term *subjects;   /* calls and groups; or a guard's name */
	struct term *exceptions; /* after `except` */
	struct term *conditions; /* each a TERM_FORM named as in condition_names, with one child */
	struct term *value;      /* the action, the file to include, or a setting's values */
	struct statement *next;
};

/* Whether a setting takes a list, to which a further statement adds. */
static inline bool setting_is_list(enum statement_kind kind)
{
	return kind == STATEMENT_CAPABILITIES || kind == STATEMENT_ENVIRONMENT || kind == STATEMENT_PRIVATE;
}

static inline bool term_is_named(const struct term *term)
{
	return term->kind == TERM_NAME || term->kind == TERM_FORM;
}

static inline bool term_is(const struct term *term, enum term_kind kind, const char *name)
{
	return term->kind == kind && strcasecmp(term->text, name) == 0;
}

/* The string of `function "OBJECT:SYMBOL"`, or NULL for any other subjects. */
static inline const struct term *hooked_function(const struct term *subjects)
{
	const struct term *name =
	        subjects && !subjects->next && term_is(subjects, TERM_FORM, "function") ? subjects->children : NULL;

	return name && !name->next && name->kind == TERM_STRING ? name : NULL;
}

static inline bool term_is_timing(const struct term *condition)
{
	return term_is(condition, TERM_FORM, "chance") || term_is(condition, TERM_FORM, "nth") ||
	       term_is(condition, TERM_FORM, "after");
}

/* Whether YAML reads a scalar for this condition as a pattern, and not in the .pol grammar. */
static inline bool condition_takes_text(const struct term *condition)
{
	return !term_is_timing(condition) && !term_is(condition, TERM_FORM, "until");
}

static inline size_t term_count(const struct term *list)
{
	size_t count = 0;

	for (; list; list = list->next)
		count++;
	return count;
}

static inline struct term *term_new(struct workspace *workspace, enum term_kind kind, struct location location,
                                    const char *text)
{
	struct term *term = NEW(workspace, struct term);

	*term = (struct term){.kind = kind, .location = location, .text = text};
	return term;
}
