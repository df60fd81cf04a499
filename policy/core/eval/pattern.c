#include "policy/core/eval/pattern.h"

#include <string.h>

static const uint16_t *tail_of(const struct policy_image *image, const struct pattern *pattern)
{
	return (const uint16_t *)image_section(image, SECTION_TAILS) + pattern->tail;
}

static bool holds(const struct states *states, unsigned step)
{
	return states->words[step / 64] >> step % 64 & 1;
}

/* Adds a step, and those that follow it without taking a byte. */
static void enter(struct states *states, const uint16_t *tail, unsigned length, unsigned step)
{
	for (; !holds(states, step); step++) {
		states->words[step / 64] |= 1ULL << step % 64;
		if (step == length || tail[step] < STEP_NAME)
			break;
		if (tail[step] == STEP_OPTION)
			enter(states, tail, length, step + 3);
	}
}

/* Returns whether any state is left. */
static bool advance(struct states *states, const uint16_t *tail, unsigned length, uint8_t byte)
{
	struct states next = {0};
	bool alive = false;

	for (unsigned word = 0; word <= length / 64; word++)
		for (uint64_t bits = states->words[word]; bits; bits &= bits - 1) {
			unsigned step = word * 64 + __builtin_ctzll(bits);

			if (step == length)
				continue;
			bool stays = tail[step] == STEP_ANY || (tail[step] == STEP_NAME && byte != '/');
			if (stays || tail[step] == byte) {
				enter(&next, tail, length, step + !stays);
				alive = true;
			}
		}
	*states = next;
	return alive;
}

static bool run(struct states *states, const uint16_t *tail, unsigned length, const char *at, const char *end)
{
	enter(states, tail, length, 0);
	for (; at < end; at++)
		if (!advance(states, tail, length, *at))
			return false;
	return true;
}

bool pattern_tail_matches(const struct policy_image *image, const struct pattern *pattern, struct bytes subject)
{
	const char *at = subject.start + pattern->literal_length, *end = subject.start + subject.length;
	const uint16_t *tail = tail_of(image, pattern);

	/* Nearly every pattern is one file, a start, or a directory with all below it. */
	if (pattern->tail_length == 0)
		return at == end;
	if (pattern->tail_length == 1 && tail[0] == STEP_ANY)
		return true;
	if (pattern->tail_length == 3 && tail[0] == STEP_OPTION && tail[1] == '/')
		return at == end || *at == '/';

	struct states states = {0};
	return run(&states, tail, pattern->tail_length, at, end) && holds(&states, pattern->tail_length);
}

bool pattern_matches(const struct policy_image *image, const struct pattern *pattern, struct bytes subject)
{
	return subject.start && subject.length >= pattern->literal_length &&
	       memcmp(subject.start, image_string(image, pattern->literal), pattern->literal_length) == 0 &&
	       pattern_tail_matches(image, pattern, subject);
}

struct residue pattern_below(const struct policy_image *image, const struct pattern *pattern, struct bytes directory)
{
	const char *literal = image_string(image, pattern->literal);
	const uint16_t *tail = tail_of(image, pattern);
	unsigned length = pattern->tail_length;
	struct residue residue = {0};

	if (memcmp(directory.start, literal, smaller(directory.length, pattern->literal_length)) != 0)
		return residue;
	if (directory.length < pattern->literal_length) {
		residue.unread = pattern->literal_length - directory.length - 1;
		residue.some = literal[directory.length] == '/' && (residue.unread || length);
		enter(&residue.states, tail, length, 0);
	} else {
		residue.some = run(&residue.states, tail, length, directory.start + pattern->literal_length,
		                   directory.start + directory.length) &&
		               advance(&residue.states, tail, length, '/');
	}
	residue.all = residue.some && !residue.unread && length && tail[length - 1] == STEP_ANY &&
	              holds(&residue.states, length - 1);
	return residue;
}

bool residue_within(const struct residue *inner, const struct residue *outer)
{
	if (!inner->some || outer->all)
		return true;
	if (!outer->some || inner->unread != outer->unread)
		return false;
	for (size_t i = 0; i < COUNT(inner->states.words); i++)
		if (inner->states.words[i] & ~outer->states.words[i])
			return false;
	return true;
}
