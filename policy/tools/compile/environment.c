#include "policy/tools/compile/environment.h"

#include "policy/tools/compile/values.h"

#include <ctype.h>
#include <stdlib.h>

struct entry {
	const char *name;
	const char *value; /* NULL to keep detox's own */
	unsigned depth, order;
};

static bool is_valid_name(const char *name)
{
	for (const char *at = name; *at; at++)
		if (!isgraph((uint8_t)*at) || strchr("=\\\"?[$", *at))
			return false;
	return *name;
}

static void add_entry(struct compiler *compiler, struct term *term, unsigned depth)
{
	struct entry entry = {term->text, NULL, depth, compiler->environment.count};

	if (term->kind == TERM_ASSIGNMENT) {
		if (!(entry.value = value_string(compiler, term->children)))
			return;
	} else if (term->kind == TERM_STRING) {
		if (!(entry.name = value_string(compiler, term)))
			return;
	} else if (term->kind != TERM_NAME) {
		ERROR(compiler, term, "expected NAME, \"PATTERN*\" or NAME=\"VALUE\"");
		return;
	}
	if (!is_valid_name(entry.name) || (entry.value && strchr(entry.name, '*')))
		ERROR(compiler, term, "this is not a variable's name; write NAME, \"PATTERN*\" or NAME=\"VALUE\"");
	else if (term->kind != TERM_NAME || strcmp(entry.name, "none") != 0)
		*VECTOR_ADD(&compiler->workspace, &compiler->environment, struct entry) = entry;
}

void compile_environment(struct compiler *compiler, const struct statement *statement, unsigned depth)
{
	compiler->filters_environment = true;
	for (struct term *term = statement->value; term && !compiler->workspace.halted; term = term->next)
		add_entry(compiler, term, depth);
}

/* Patterns come last, so that they never undo a value. Of the entries for one name, the outer and the later win. */
static int by_precedence(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;
	int order = !!strchr(a->name, '*') - !!strchr(b->name, '*') ?: strcmp(a->name, b->name);

	return order ?: (int)a->depth - (int)b->depth ?: (int)b->order - (int)a->order;
}

uint32_t settle_environment(struct compiler *compiler)
{
	struct entry *entries = compiler->environment.items;
	const struct entry *last = NULL;
	uint32_t start = compiler->strings.count;

	if (!compiler->filters_environment)
		return 0;
	if (entries)
		qsort(entries, compiler->environment.count, sizeof *entries, by_precedence);
	for (uint32_t i = 0; entries && i < compiler->environment.count; i++) {
		const struct entry *entry = &entries[i];

		/* A value still serves after a NAME to keep, in case detox has no such variable. */
		if (last && strcmp(last->name, entry->name) == 0 && (last->value || !entry->value))
			continue;
		const char *text = entry->value
		                           ? workspace_format(&compiler->workspace, "%s=%s", entry->name, entry->value)
		                           : entry->name;

		add_string(compiler, text, strlen(text));
		last = entry;
	}
	add_string(compiler, "", 0);
	return start;
}

static void print_entry(FILE *out, const char *entry)
{
	const char *value = strchr(entry, '=');
	bool is_word = !isdigit((uint8_t)*entry) && strcmp(entry, "none") != 0;

	if (!value) {
		for (const char *at = entry; *at; at++)
			is_word &= isalnum((uint8_t)*at) || *at == '_';
		fprintf(out, is_word ? "%s" : "\"%s\"", entry);
		return;
	}
	fprintf(out, "%.*s=\"", (int)(value - entry), entry);
	for (const uint8_t *at = (const uint8_t *)value + 1; *at; at++)
		fprintf(out, !isprint(*at) ? "\\x%02x" : strchr("$\\\"", *at) ? "\\%c" : "%c", *at);
	fputc('"', out);
}

char *environment_describe(const struct policy_image *image)
{
	const char *first = environment_first(image);
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (!out)
		return NULL;
	fputs(!first ? "all" : *first ? "" : "none", out);
	for (const char *entry = first; entry && *entry; entry = environment_next(entry)) {
		fputs(entry == first ? "" : ", ", out);
		print_entry(out, entry);
	}
	fclose(out);
	return text;
}
