/* Joins a draft's grants into statements, grouped by topic and wrapped into lines. */
#include "policy/tools/authoring/draft_steps.h"

#include <stdlib.h>

#define LINE_WIDTH 110
#define INDENT "    "

static const char *const headings[TOPIC_COUNT] = {
        [TOPIC_OVERRIDES] = "Refused on purpose.",
        [TOPIC_CAPABILITIES] = "Capabilities that its calls need. It keeps no others.",
        [TOPIC_INCLUDES] = "Common needs. `detox check --expand` shows their rules.",
        [TOPIC_READ] = "Files that it reads.",
        [TOPIC_WRITE] = "Files that it creates, changes or removes. It may read them too.",
        [TOPIC_EXEC] = "Programs that it runs.",
        [TOPIC_LOOKUP] = "Names that it only looks up.",
        [TOPIC_NETWORK] = "Sockets.",
        [TOPIC_CALLS] = "Other calls.",
        [TOPIC_NOTES] = "To review.",
};

static int compare_strings(const char *a, const char *b)
{
	return a && b ? strcmp(a, b) : !!a - !!b;
}

static int compare_statements(const struct drafted_grant *a, const struct drafted_grant *b)
{
	return (int)a->topic - (int)b->topic ?: compare_strings(a->review, b->review) ?: compare_strings(a->head, b->head) ?: compare_strings(a->until, b->until);
}

static int compare_grants(const void *a, const void *b)
{
	return compare_statements(a, b)
	               ?: strcmp(((const struct drafted_grant *)a)->item, ((const struct drafted_grant *)b)->item);
}

static int compare_meanings(const struct drafted_grant *a, const struct drafted_grant *b)
{
	return (int)a->topic - (int)b->topic ?: compare_strings(a->head, b->head) ?: strcmp(a->item, b->item);
}

static int compare_reviewed_first(const void *a, const void *b)
{
	return compare_meanings(a, b) ?: compare_strings(((const struct drafted_grant *)a)->until, ((const struct drafted_grant *)b)->until) ?: compare_grants(b, a);
}

static bool is_tree(const char *item)
{
	size_t length = strlen(item);

	return *item == '"' && strchr(item, '*') == item + length - 2 && item[length - 3] == '/';
}

/* Whether a grant needs no mention beside another, whose directory holds all that it matches. */
static bool is_within(const struct drafted_grant *grant, const struct drafted_grant *tree)
{
	return !grant->review && !tree->until && tree->head && is_tree(tree->item) && grant->topic == tree->topic &&
	       compare_strings(grant->head, tree->head) == 0 &&
	       strncmp(grant->item, tree->item, strlen(tree->item) - 2) == 0;
}

/* The grants are sorted by meaning, so a tree comes just before what it holds. */
static void drop_covered(struct vector *vector)
{
	struct drafted_grant *grants = vector->items, tree = {0};
	uint32_t kept = 0;

	for (uint32_t i = 0; i < vector->count; i++) {
		if (is_within(&grants[i], &tree))
			continue;
		if (is_tree(grants[i].item))
			tree = grants[i];
		grants[kept++] = grants[i];
	}
	vector->count = kept;
}

/* A directory that holds one dangerous file and many others is granted once, with the warning. A grant that lasts
 * replaces one that ends. */
static void sort_grants(struct vector *vector)
{
	struct drafted_grant *grants = vector->items;
	uint32_t kept = 0;

	if (!vector->count)
		return;
	qsort(grants, vector->count, sizeof *grants, compare_reviewed_first);
	for (uint32_t i = 0; i < vector->count; i++)
		if (!kept || compare_meanings(&grants[kept - 1], &grants[i]) != 0)
			grants[kept++] = grants[i];
	vector->count = kept;
	drop_covered(vector);
	qsort(grants, vector->count, sizeof *grants, compare_grants);
}

static const char *join(struct workspace *workspace, const struct drafted_grant *grants, size_t count)
{
	const char *head = grants->head;
	bool needs_any = count > 1 && *head && *head != '@';
	size_t size = strlen(head) + sizeof "any()) until accept:allow", line = 0;

	for (size_t i = 0; i < count; i++)
		size += strlen(grants[i].item) + sizeof(",\n" INDENT);

	struct text text = text_over(workspace_take(workspace, size), size);
	text_format(&text, "%s%s%s", head, needs_any ? "any(" : "", grants->item);
	for (size_t i = 1; i < count; i++) {
		bool wraps = text.length - line + strlen(grants[i].item) > LINE_WIDTH;

		line = wraps ? text.length : line;
		text_format(&text, ",%s%s", wraps ? "\n" INDENT : " ", grants[i].item);
	}
	text_format(&text, "%s%s", needs_any ? ")" : "", *head ? ")" : "");
	if (grants->until)
		text_format(&text, " until %s", grants->until);
	text_string(&text, ":allow");
	return text.bytes;
}

const struct statement_text *draft_statements(struct draft *draft)
{
	sort_grants(&draft->grants);

	const struct drafted_grant *grants = draft->grants.items;
	size_t count = draft->grants.count, made = 0;
	struct statement_text *statements = workspace_take(&draft->workspace, (count + 1) * sizeof *statements);

	for (size_t start = 0, end; start < count; start = end) {
		const struct drafted_grant *first = &grants[start];

		for (end = start + 1; first->head && end < count && compare_statements(first, &grants[end]) == 0;)
			end++;
		statements[made++] = (struct statement_text){
		        first->topic, first->head ? join(&draft->workspace, first, end - start) : first->item,
		        first->review};
	}
	return statements;
}

/* Short statements of a learned policy share a line, which keeps the whole of it on one screen or two. */
static bool shares_line(const struct draft *draft, const struct statement_text *statement, size_t column)
{
	const struct statement_text *last = statement - 1;

	return draft->is_learning && statement->topic == last->topic && statement->topic != TOPIC_NOTES &&
	       !statement->review && !last->review && !strchr(last->text, '\n') &&
	       column + strlen(statement->text) <= LINE_WIDTH;
}

const char *draft_text(struct draft *draft)
{
	const struct statement_text *statements = draft_statements(draft), *at;
	size_t size = 1, line = 0;

	for (at = statements; at->text; at++)
		size += strlen(headings[at->topic]) + strlen(at->review ?: "") + strlen(at->text) + 32;

	struct text text = text_over(workspace_take(&draft->workspace, size), size);
	for (at = statements; at->text; at++) {
		if (at > statements && shares_line(draft, at, text.length - line)) {
			text.length--;
			text_format(&text, "; %s\n", at->text);
			continue;
		}
		if (at == statements || at->topic != at[-1].topic)
			text_format(&text, "%s# %s\n", at == statements ? "" : "\n", headings[at->topic]);
		if (at->review)
			text_format(&text, "# REVIEW: %s\n", at->review);
		line = text.length;
		text_format(&text, "%s\n", at->text);
	}
	return text.bytes;
}
