#include "guards/floor/phrase.h"

#include "policy/describe/verdict.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

/* An escaped byte takes four. */
#define ESCAPED_PATH_SIZE (4 * PATH_MAX)

void phrase_say(struct phrase *phrase, const char *format, ...)
{
	va_list arguments;

	fputs(phrase->has_begun ? "; " : "", phrase->out);
	phrase->has_begun = true;
	va_start(arguments, format);
	vfprintf(phrase->out, format, arguments);
	va_end(arguments);
}

void phrase_add(struct phrase *phrase, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vfprintf(phrase->out, format, arguments);
	va_end(arguments);
}

static int compare(const void *left, const void *right)
{
	return strcmp(left, right);
}

static bool make_room(struct phrase *phrase)
{
	if (phrase->count < phrase->capacity)
		return true;

	char **more = reallocarray(phrase->items, 2 * phrase->capacity + 16, sizeof *more);

	if (more) {
		phrase->items = more;
		phrase->capacity = 2 * phrase->capacity + 16;
	}
	return more;
}

void phrase_item(struct phrase *phrase, const char *format, ...)
{
	va_list arguments;
	char *item;

	va_start(arguments, format);
	if (vasprintf(&item, format, arguments) < 0)
		item = NULL;
	va_end(arguments);

	char **found = item && make_room(phrase) ? tsearch(item, &phrase->known, compare) : NULL;

	phrase->failed |= !found;
	if (found && *found == item)
		phrase->items[phrase->count++] = item;
	else
		free(item);
}

void phrase_path(struct phrase *phrase, struct bytes path, const char *tail)
{
	char name[ESCAPED_PATH_SIZE];
	struct text text = TEXT_OVER(name);

	text_escaped(&text, path.start, path.length);
	phrase_item(phrase, "%s%s", name, tail);
}

void phrase_pattern(struct phrase *phrase, const struct policy_image *policy, const struct pattern *pattern)
{
	const uint16_t *steps = (const uint16_t *)image_section(policy, SECTION_TAILS) + pattern->tail;
	char tail[4 * TAIL_LIMIT + 1];
	struct text text = TEXT_OVER(tail);

	for (uint32_t i = 0; i < pattern->tail_length; i++)
		if (steps[i] < STEP_NAME)
			text_escaped(&text, &(char){(char)steps[i]}, 1);
		else if (steps[i] != STEP_OPTION)
			text_string(&text, steps[i] == STEP_ANY && i + 1 < pattern->tail_length ? "**" : "*");
	phrase_path(phrase, (struct bytes){image_string(policy, pattern->literal), pattern->literal_length}, tail);
}

void phrase_rule(struct phrase *phrase, const char *before, const struct policy_image *policy, uint32_t rule,
                 const char *after)
{
	char place[PATH_MAX + 16];
	struct text text = TEXT_OVER(place);

	if (rule_is_shipped(policy, rule) && image_rule(policy, rule)->origin != ORIGIN_EXEC_GUARD)
		text_string(&text, image_string(policy, image_rule(policy, rule)->file));
	else
		policy_print_rule(&text, policy, image_verdict(policy, rule, REASON_RULE));
	phrase_item(phrase, "%s%s%s", before, place, after);
}

void phrase_list(struct phrase *phrase)
{
	/* "and 1 more" would be no shorter than the item. */
	size_t shown = phrase->count && phrase->count - 1 > phrase->shown ? phrase->shown : phrase->count;

	for (size_t i = 0; i < shown; i++)
		phrase_add(phrase, "%s%s", i ? ", " : "", phrase->items[i]);
	if (shown < phrase->count)
		phrase_add(phrase, " and %zu more", phrase->count - shown);
	phrase_drop_list(phrase);
}

void phrase_drop_list(struct phrase *phrase)
{
	tdestroy(phrase->known, free);
	free(phrase->items);
	phrase->known = NULL;
	phrase->items = NULL;
	phrase->count = phrase->capacity = 0;
}
