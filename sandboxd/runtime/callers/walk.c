#include "sandboxd/runtime/callers/walk.h"

#include "runtime_arch.h"
#include "sandboxd/runtime/callers/cpu_frames.h"
#include "sandboxd/runtime/code/objects.h"
#include "sandboxd/runtime/code/vdso.h"
#include "sandboxd/runtime/threads/addon.h"
#include "sandboxd/runtime/threads/program_memory.h"

#include <string.h>

/* A forged signal frame can lead back to itself. */
enum {
	DEPTH_LIMIT = 16384
};

static bool read_stack(uint64_t address, void *copy, size_t size)
{
	return program_read(copy, address, size) == 0;
}

void walk_start(struct walk *walk, const struct call *call)
{
	walk->status = WALK_FRAME;
	walk->depth = 0;
	walk->position = (struct position){call->site, false};
	walk->cache = frame_cache();
	walk->state.read = read_stack;
	walk->unread = 0;
	cpu_load_columns(walk->state.values, call->registers);
	frame_describe(walk->cache, walk->position, &walk->frame);
}

static bool read_column(struct walk *walk, unsigned column)
{
	uint64_t *value = &walk->state.values[column];

	if (!(walk->unread >> column & 1))
		return true;
	walk->unread &= ~(UINT64_C(1) << column);
	return read_stack(*value, value, sizeof *value);
}

/* Saved registers are seldom needed, so only the return address is read. */
static bool step_simply(struct walk *walk)
{
	const struct frame *frame = &walk->frame;
	uint64_t *values = walk->state.values;

	if (!read_column(walk, frame->cfa_column) || !read_column(walk, cpu_stack_column))
		return false;

	uint64_t cfa = values[frame->cfa_column] + frame->cfa_offset;

	values[cpu_stack_column] = cfa;
	for (unsigned i = 0; i < frame->save_count; i++) {
		values[frame->saves[i].column] = cfa + frame->saves[i].word * 8;
		walk->unread |= UINT64_C(1) << frame->saves[i].column;
	}
	if (!read_column(walk, frame->return_column))
		return false;
	walk->position = (struct position){cpu_return_address(values[frame->return_column]), true};
	return true;
}

static bool step_slowly(struct walk *walk)
{
	for (unsigned column = 0; column < UNWIND_COLUMNS; column++)
		if (!read_column(walk, column))
			return false;
	return frame_step_slowly(&walk->position, &walk->state);
}

static enum walk_status step(struct walk *walk)
{
	if (walk->frame.step == STEP_OUTERMOST)
		return WALK_DONE;
	if (walk->frame.step == STEP_LOST || ++walk->depth == DEPTH_LIMIT)
		return WALK_LOST;
	if (!(walk->frame.step == STEP_SIMPLE ? step_simply(walk) : step_slowly(walk)))
		return WALK_INVALID;
	FOR_EACH_ADDON (addon, true_return)
		walk->position.address =
		        addon->true_return(walk->position.address, walk->state.values[cpu_stack_column]);
	frame_describe(walk->cache, walk->position, &walk->frame);
	return walk->frame.home == HOME_INVALID ? WALK_INVALID : WALK_FRAME;
}

void walk_next(struct walk *walk)
{
	walk->status = step(walk);
}

static const char *short_name(const struct object *object)
{
	const char *slash = strrchr(object->path, '/');
	const char *name = slash ? slash + 1 : object->path;

	return *name ? name : object->soname;
}

static void print_in_object(struct text *text, struct frame_cache *cache, struct object *object,
                            struct position position)
{
	const char *name = short_name(object);
	uint64_t offset = position.address - object->bias;
	struct symbol symbol;

	text_escaped(text, name, strlen(name));
	if (frame_symbol(cache, position, object, &symbol)) {
		text_char(text, ':');
		text_escaped(text, (const char *)symbol.name.at, symbol.name.left);
		offset -= symbol.start;
	}
	text_format(text, "+0x%lx", offset);
}

void walk_print(struct text *text, struct position position)
{
	struct frame_cache *cache = frame_cache();

	objects_lock();

	struct object *object = object_at(position_inside(position));

	if (object)
		print_in_object(text, cache, object, position);
	else if (vdso_stub_at(position.address))
		text_string(text, "[vdso]");
	else
		text_format(text, "0x%lx", position.address);
	objects_unlock();
}
