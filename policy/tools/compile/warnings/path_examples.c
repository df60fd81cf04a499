#include "policy/tools/compile/warnings/path_examples.h"

#include <string.h>

#define STEP_END (STEP_OPTION + 1)

void outline_pattern(struct outline *outline, const struct policy_image *image, const struct pattern *pattern)
{
	const uint16_t *tail = (const uint16_t *)image_section(image, SECTION_TAILS) + pattern->tail;

	outline->count = 0;
	if (pattern->literal_length + pattern->tail_length > OUTLINE_LIMIT)
		return;
	for (uint32_t i = 0; i < pattern->literal_length; i++)
		outline->steps[outline->count++] = (uint8_t)image_string(image, pattern->literal)[i];
	for (uint32_t i = 0; i < pattern->tail_length; i++)
		outline->steps[outline->count++] = tail[i];
}

static const char *after(const char *at, char closing)
{
	at = strchrnul(at, closing);
	return at + (*at != '\0');
}

/* Reads one item of a regular expression. Returns the step that stands for it, or STEP_END if none does. */
static unsigned read_regex_item(const char **rest)
{
	const char *at = (*rest)++;

	switch (*at) {
	case '\\':
		*rest += at[1] != '\0';
		return !at[1] || at[1] == 'b' ? STEP_END : strchr("dw", at[1]) ? '0' : (uint8_t)at[1];
	case '[':
		*rest = after(at, ']');
		return at[1] != '^' ? (uint8_t)at[1] : **rest == '*' || **rest == '+' ? STEP_NAME : 'x';
	case '.':
		return at[1] == '*' || at[1] == '+' ? STEP_ANY : '.';
	case '(':
		*rest += at[1] == '?' ? 1 + strcspn(at + 2, ":)") : 0;
		*rest += at[1] == '?' && **rest == ':';
		return STEP_END;
	case '|':
	case '{':
		*rest = after(at, *at == '|' ? ')' : '}');
		return STEP_END;
	default:
		return strchr("^$*+?)", *at) ? STEP_END : (uint8_t)*at;
	}
}

void outline_regex(struct outline *outline, const char *regex)
{
	bool is_open_ended = !strchr(regex, '$');

	outline->count = 0;
	if (strlen(regex) + 2 > OUTLINE_LIMIT)
		return;
	if (*regex != '^')
		outline->steps[outline->count++] = STEP_ANY;
	while (*regex) {
		unsigned step = read_regex_item(&regex);

		if (step != STEP_END)
			outline->steps[outline->count++] = step;
	}
	if (is_open_ended || (outline->count && outline->steps[outline->count - 1] == '/'))
		outline->steps[outline->count++] = STEP_ANY;
}

struct bytes outline_example(const struct outline *outline, char path[EXAMPLE_SIZE])
{
	size_t length = 0;

	for (size_t i = 0; i < outline->count; i++)
		if (outline->steps[i] != STEP_OPTION)
			path[length++] = outline->steps[i] < STEP_NAME ? (char)outline->steps[i] : 'x';
	path[length] = '\0';
	return (struct bytes){path, length};
}

/* A depth-first search over the pairs of a position in each outline. */
struct meeting {
	const struct outline *a, *b;
	char *path;
	long *budget;
	uint8_t visited[(OUTLINE_LIMIT + 1) * (OUTLINE_LIMIT + 1) / 4 + 1];
};

static unsigned step_at(const struct outline *outline, size_t at)
{
	return at < outline->count ? outline->steps[at] : STEP_END;
}

static bool consumes(unsigned step, uint8_t byte)
{
	return step == byte || step == STEP_ANY || (step == STEP_NAME && byte != '/');
}

static bool is_skippable(unsigned step)
{
	return step >= STEP_NAME && step != STEP_END;
}

/* The path has `length` bytes so far. It may have no empty component, so the state includes a final slash. */
static bool meet_from(struct meeting *self, size_t i, size_t j, size_t length)
{
	unsigned a = step_at(self->a, i), b = step_at(self->b, j);
	bool after_slash = length && self->path[length - 1] == '/';
	size_t state = 2 * (i * (self->b->count + 1) + j) + after_slash;
	uint8_t byte = a < STEP_NAME ? a : b < STEP_NAME ? b : 'x';

	if (self->visited[state / 8] >> state % 8 & 1 || length + 1 == EXAMPLE_SIZE || --*self->budget < 0)
		return false;
	self->visited[state / 8] |= 1U << state % 8;
	self->path[length] = '\0';
	if (a == STEP_END && b == STEP_END)
		return length && !after_slash;
	if (consumes(a, byte) && consumes(b, byte) && (byte == '/' ? !after_slash : length)) {
		self->path[length] = (char)byte;
		if (meet_from(self, i + (a == byte), j + (b == byte), length + 1))
			return true;
	}
	/* An option stands before two steps that may be left out. */
	return (is_skippable(a) && meet_from(self, i + 1, j, length)) ||
	       (is_skippable(b) && meet_from(self, i, j + 1, length)) ||
	       (a == STEP_OPTION && meet_from(self, i + 3, j, length)) ||
	       (b == STEP_OPTION && meet_from(self, i, j + 3, length));
}

bool outlines_meet(const struct outline *a, const struct outline *b, char path[EXAMPLE_SIZE], long *budget)
{
	struct meeting self;

	self.a = a;
	self.b = b;
	self.path = path;
	self.budget = budget;
	memset(self.visited, 0, (a->count + 1) * (b->count + 1) / 4 + 1);
	return meet_from(&self, 0, 0, 0);
}
