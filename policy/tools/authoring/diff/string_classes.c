/*
 * Finds the classes of strings that a set of patterns can tell apart. The patterns run together as one automaton, which
 * is explored breadth first until no byte leads to a new state.
 */
#include "policy/tools/authoring/diff/classes.h"
#include "policy/tools/syntax/trie.h"

#include <string.h>

#define STATE_LIMIT 200000
#define WORK_LIMIT 5000000

/* How much of a path's last name has been read. */
enum name {
	NAME_EMPTY,
	NAME_DOT,
	NAME_DOTS,
	NAME_PROPER,
};

/* A step that a match of one pattern could stand at. The literal's bytes count as steps. */
struct position {
	uint32_t pattern, step;
};

struct state {
	uint32_t parent, length;
	uint8_t byte, name;
	bool is_filler; /* no pattern names the byte */
	uint32_t count;
	const struct position *positions;
};

struct search {
	struct workspace *workspace;
	struct test_set tests;
	bool are_paths;
	struct vector states, next, matched, settled;
	struct trie seen, classes;
	size_t work;
};

#define STEP_END (STEP_OPTION + 1)

static unsigned step_at(const struct search *search, struct position at)
{
	const struct test_ref *ref = &search->tests.items[at.pattern];
	const struct pattern *pattern = &ref->test->pattern;
	const uint16_t *tail = (const uint16_t *)image_section(ref->image, SECTION_TAILS) + pattern->tail;

	if (at.step < pattern->literal_length)
		return (uint8_t)image_string(ref->image, pattern->literal)[at.step];
	return at.step - pattern->literal_length < pattern->tail_length ? tail[at.step - pattern->literal_length]
	                                                                : STEP_END;
}

/* Adds a position to the next state, keeping it sorted, and then the positions that follow without consuming a byte. */
static void enter(struct search *search, struct position at)
{
	struct position *next = search->next.items;
	size_t place = search->next.count;

	while (place && next[place - 1].pattern == at.pattern && next[place - 1].step >= at.step)
		if (next[--place].step == at.step)
			return;
	VECTOR_ADD(search->workspace, &search->next, struct position);
	next = search->next.items;
	memmove(next + place + 1, next + place, (search->next.count - 1 - place) * sizeof *next);
	next[place] = at;

	unsigned step = step_at(search, at);
	if (step >= STEP_NAME && step != STEP_END)
		enter(search, (struct position){at.pattern, at.step + 1});
	if (step == STEP_OPTION)
		enter(search, (struct position){at.pattern, at.step + 3});
}

static void add_state(struct search *search, struct state state)
{
	size_t size = search->next.count * sizeof(struct position);

	state.count = search->next.count;
	search->work += state.count;
	*VECTOR_ADD(search->workspace, &search->next, struct position) =
	        (struct position){state.name, state.is_filler + 2 * (state.length == 1)};
	if ((*trie_value(search->workspace, &search->seen, search->next.items, size + sizeof(struct position)))++)
		return;
	state.positions = memcpy(workspace_take(search->workspace, size), search->next.items, size);
	*VECTOR_ADD(search->workspace, &search->states, struct state) = state;
}

static void advance(struct search *search, uint32_t index, uint8_t byte, bool is_filler)
{
	struct state from = ((struct state *)search->states.items)[index];
	enum name name = byte == '/'                              ? NAME_EMPTY
	                 : byte == '.' && from.name < NAME_PROPER ? from.name + 1
	                                                          : NAME_PROPER;

	if (search->are_paths && (from.length ? byte == '/' && from.name != NAME_PROPER : byte != '/'))
		return;
	search->next.count = 0;
	for (const struct position *at = from.positions; at < from.positions + from.count; at++) {
		unsigned step = step_at(search, *at);
		bool stays = step == STEP_ANY || (step == STEP_NAME && byte != '/');

		if (stays || step == byte)
			enter(search, (struct position){at->pattern, at->step + !stays});
	}
	add_state(search, (struct state){.parent = index,
	                                 .length = from.length + 1,
	                                 .byte = byte,
	                                 .name = search->are_paths ? name : NAME_PROPER,
	                                 .is_filler = is_filler});
}

static void expand(struct search *search, uint32_t index)
{
	struct state state = ((struct state *)search->states.items)[index];
	bool named[UINT8_MAX + 1] = {['/'] = true};
	uint8_t filler = 'x';

	for (uint32_t i = 0; i < state.count; i++)
		if (step_at(search, state.positions[i]) <= UINT8_MAX)
			named[step_at(search, state.positions[i])] = true;
	for (unsigned tried = 0; tried < UINT8_MAX && (named[filler] || !filler); tried++)
		filler = filler == 'z' ? 'A' : filler + 1;
	advance(search, index, filler, true);
	for (unsigned byte = 1; byte <= UINT8_MAX; byte++)
		if (named[byte])
			advance(search, index, byte, false);
}

static const char *spell(const struct search *search, uint32_t index)
{
	const struct state *states = search->states.items;
	char *string = workspace_take(search->workspace, states[index].length + 1);

	for (; index; index = states[index].parent)
		string[states[index].length - 1] = (char)states[index].byte;
	return string;
}

/*
 * Puts the state's string into its class. The first string that ends with a filler byte replaces an earlier member,
 * since "/etc/x" is a better example of a pattern for all of /etc than "/etc" is.
 */
static void classify(struct search *search, uint32_t index, struct vector *members)
{
	const struct state *state = (struct state *)search->states.items + index;

	if (search->are_paths && state->name != NAME_PROPER && state->length != 1)
		return;
	search->matched.count = 0;
	VECTOR_ADD(search->workspace, &search->matched, uint32_t);
	for (uint32_t i = 0; i < state->count; i++)
		if (step_at(search, state->positions[i]) == STEP_END)
			*VECTOR_ADD(search->workspace, &search->matched, uint32_t) = state->positions[i].pattern;

	uint32_t *class = trie_value(search->workspace, &search->classes, search->matched.items,
	                             search->matched.count * sizeof(uint32_t));
	if (!*class) {
		VECTOR_ADD(search->workspace, members, const char *);
		VECTOR_ADD(search->workspace, &search->settled, bool);
		*class = members->count;
	} else if (!state->is_filler || ((bool *)search->settled.items)[*class - 1]) {
		return;
	}
	((const char **)members->items)[*class - 1] = spell(search, index);
	((bool *)search->settled.items)[*class - 1] = state->is_filler;
}

bool string_classes(struct workspace *workspace, struct test_set tests, bool are_paths, struct vector *members)
{
	struct search *search = NEW(workspace, struct search);

	*search = (struct search){.workspace = workspace, .tests = tests, .are_paths = are_paths};
	for (uint32_t pattern = 0; pattern < tests.count; pattern++)
		enter(search, (struct position){pattern, 0});
	add_state(search, (struct state){.name = are_paths ? NAME_EMPTY : NAME_PROPER});
	for (uint32_t index = 0; index < search->states.count; index++) {
		classify(search, index, members);
		if (search->states.count < STATE_LIMIT && search->work < WORK_LIMIT)
			expand(search, index);
	}
	return search->states.count < STATE_LIMIT && search->work < WORK_LIMIT;
}
