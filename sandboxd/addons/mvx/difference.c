#include "sandboxd/addons/mvx/difference.h"

#include "base/text.h"
#include "policy/core/tables/buffers.h"
#include "policy/describe/families.h"
#include "sandboxd/addons/mvx/ring.h"
#include "sandboxd/runtime/threads/program_memory.h"

#define EXCERPT_SIZE 64
#define EXCERPT_LEAD 24 /* bytes before the first that differs */

/* For each argument: the bytes where the calls differ, or else its first. */
struct excerpts {
	const struct comparison *comparison;
	unsigned count; /* of the pieces so far */
	struct excerpt {
		bool is_known;
		size_t start, length, whole_length;
		char bytes[EXCERPT_SIZE];
	} of[CALL_ARGUMENTS];
};

static void walk_input(struct walker *walker, const struct comparison *comparison)
{
	if (comparison->is_late)
		buffers_late_input(walker, comparison->result);
	else
		buffers_input(walker, in_lockstep());
}

static void compare_piece(struct walker *walker, unsigned argument, uintptr_t address, size_t length)
{
	struct comparison *comparison = walker->context;
	struct piece piece;

	if (comparison->differs)
		return;
	ring_take(comparison->member, &piece, sizeof piece);
	comparison->offset = ring_compare(comparison->member, address, smaller(length, piece.length));
	comparison->differs = piece.argument != argument || piece.length != length || comparison->offset != length;
	comparison->piece += !comparison->differs;
}

void compare_pieces(struct comparison *comparison, enum call_id call, const uint64_t *arguments)
{
	struct walker walker = {.visit = compare_piece, .call = call, .arguments = arguments, .context = comparison};

	comparison->start = comparison->member->position;
	walk_input(&walker, comparison);
	if (!comparison->is_late)
		compare_piece(&walker, NO_MORE_PIECES, 0, 0);
}

/* The excerpt to fill from the next piece, or NULL. */
static struct excerpt *excerpt_for(struct excerpts *excerpts, unsigned argument, size_t length)
{
	const struct comparison *comparison = excerpts->comparison;
	bool differs = excerpts->count++ == comparison->piece && comparison->differs;
	struct excerpt *excerpt = &excerpts->of[argument];

	if (excerpt->is_known && !differs)
		return NULL;
	*excerpt = (struct excerpt){.is_known = true, .whole_length = length};
	excerpt->start = differs ? smaller(larger(comparison->offset, EXCERPT_LEAD) - EXCERPT_LEAD, length) : 0;
	excerpt->length = smaller(length - excerpt->start, EXCERPT_SIZE);
	return excerpt;
}

static void excerpt_own(struct walker *walker, unsigned argument, uintptr_t address, size_t length)
{
	struct excerpt *excerpt = excerpt_for(walker->context, argument, length);

	if (excerpt && program_read(excerpt->bytes, address + excerpt->start, excerpt->length) < 0)
		excerpt->is_known = false;
}

/* From as much as the ring still has, and has already. */
static void excerpt_leaders(struct excerpts *excerpts)
{
	const struct comparison *comparison = excerpts->comparison;
	const struct member *member = comparison->member;
	uint32_t head = member->position + ring_unread(member), at = comparison->start;
	struct piece piece;

	for (; has_reached(at, own_seat(member)->tail) && has_reached(head, at + sizeof piece); at += piece.length) {
		ring_peek(member, at, &piece, sizeof piece);
		at += sizeof piece;
		if (piece.argument >= NO_MORE_PIECES || (comparison->is_late && excerpts->count > comparison->piece))
			return;

		struct excerpt *excerpt = excerpt_for(excerpts, piece.argument, piece.length);

		if (excerpt && (excerpt->is_known = has_reached(head, at + excerpt->start + excerpt->length)))
			ring_peek(member, at + excerpt->start, excerpt->bytes, excerpt->length);
	}
}

static void print_call(struct text *text, enum call_id call, const uint64_t *compared, const struct excerpts *excerpts)
{
	const struct spelling *spelling = call_spelling(call);

	text_format(text, "%s(", spelling->name);
	for (unsigned i = 0; i < spelling->count; i++) {
		const struct parameter *parameter = spelling_arguments(spelling) + i;
		const struct excerpt *excerpt = &excerpts->of[i];

		text_string(text, i ? ", " : "");
		if (excerpt->is_known) {
			text_string(text, excerpt->start ? "...\"" : "\"");
			text_escaped(text, excerpt->bytes, excerpt->length);
			text_string(text, excerpt->start + excerpt->length < excerpt->whole_length ? "\"..." : "\"");
		} else if (parameter->kind > VALUE_FD || call_buffer(call, i)->direction != BUFFER_NONE) {
			text_string(text, "...");
		} else if (parameter->family) {
			family_print(text, parameter->family, (int64_t)compared[i]);
		} else {
			text_decimal(text, (int64_t)compared[i]);
		}
	}
	text_char(text, ')');
}

void report_difference(const struct comparison *comparison, const struct entry *leaders, enum call_id call,
                       const uint64_t *arguments)
{
	struct excerpts theirs = {.comparison = comparison}, ours = theirs;
	struct walker walker = {.visit = excerpt_own, .call = call, .arguments = arguments, .context = &ours};
	uint64_t compared[CALL_ARGUMENTS];
	char details[1536];
	struct text text = TEXT_OVER(details);

	excerpt_leaders(&theirs);
	walk_input(&walker, comparison);
	compared_arguments(call, arguments, compared);
	text_string(&text, "\n  leader:   ");
	print_call(&text, leaders->call < CALL_COUNT ? leaders->call : CALL_UNKNOWN, leaders->arguments, &theirs);
	text_string(&text, "\n  follower: ");
	print_call(&text, call, compared, &ours);
	follower_drop("diverged", details);
}

__attribute__((noinline)) void stop_for_call(enum call_id call, const uint64_t *arguments)
{
	uint64_t compared[CALL_ARGUMENTS];
	char reason[512];
	struct text text = TEXT_OVER(reason);

	compared_arguments(call, arguments, compared);
	print_call(&text, call, compared, &(struct excerpts){0});
	text_string(&text, " cannot be shared");
	followers_stop(reason);
}
