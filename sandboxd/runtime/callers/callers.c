#include "sandboxd/runtime/callers/callers.h"

#include "sandboxd/runtime/callers/walk.h"

static struct position site_of(const struct call *call)
{
	return (struct position){call->site, false};
}

static enum answer answer_of(enum match match)
{
	if (match == MATCH_PERHAPS)
		return ANSWER_UNKNOWN;
	return match == MATCH_PLACE ? ANSWER_YES : ANSWER_NO;
}

static void leave_c_library(struct walk *walk, const struct call *call)
{
	for (walk_start(walk, call); walk->status == WALK_FRAME && walk->frame.home == HOME_C_LIBRARY;)
		walk_next(walk);
}

/* Whether this frame, or any of its callers, is in the place. */
static enum answer any_frame(struct walk *walk, uint32_t place)
{
	bool is_sure = true;

	for (; walk->status == WALK_FRAME; walk_next(walk)) {
		enum answer answer = answer_of(frame_match(walk->cache, walk->position, place));

		if (answer == ANSWER_YES)
			return ANSWER_YES;
		is_sure &= answer == ANSWER_NO;
	}
	return is_sure && walk->status == WALK_DONE ? ANSWER_NO : ANSWER_UNKNOWN;
}

static enum answer nearest_frame(struct walk *walk, uint32_t place)
{
	if (walk->status != WALK_FRAME)
		return walk->status == WALK_DONE ? ANSWER_NO : ANSWER_UNKNOWN;

	enum match match = frame_match(walk->cache, walk->position, place);

	/*
	 * In a static program the C library cannot be told from the rest, so any frame may be the nearest one outside
	 * it.
	 */
	if (match == MATCH_OBJECT && walk->frame.home == HOME_STATIC)
		return any_frame(walk, place) == ANSWER_NO ? ANSWER_NO : ANSWER_UNKNOWN;
	return answer_of(match);
}

enum answer callers_match(const struct call *call, enum relation relation, uint32_t place)
{
	struct walk walk;

	if (relation == RELATION_AT)
		return answer_of(frame_match(frame_cache(), site_of(call), place));
	if (relation == RELATION_FROM) {
		leave_c_library(&walk, call);
		return nearest_frame(&walk, place);
	}
	walk_start(&walk, call);
	return any_frame(&walk, place);
}

void callers_print_site(struct text *text, const struct call *call)
{
	walk_print(text, site_of(call));
}

void callers_print_caller(struct text *text, const struct call *call)
{
	struct walk walk;

	leave_c_library(&walk, call);
	if (walk.status == WALK_FRAME)
		walk_print(text, walk.position);
	else
		text_char(text, '?');
}
