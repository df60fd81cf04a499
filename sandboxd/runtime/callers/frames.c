#include "sandboxd/runtime/callers/frames.h"

#include "base/elf/go_table.h"
#include "runtime_arch.h"
#include "sandboxd/runtime/callers/cpu_frames.h"
#include "sandboxd/runtime/code/vdso.h"
#include "sandboxd/runtime/memory/sandbox.h"

#include <string.h>

static bool outermost_row(struct unwind_row *row)
{
	cpu_plain_row(row, 0);
	row->columns[row->return_column].kind = UNWIND_UNDEFINED;
	return true;
}

static enum frame_home home_of(const struct object *object, const struct elf_file *file)
{
	static const char *const c_libraries[] = {"libc.so",  "libc.musl-", "libpthread.so",
	                                          "librt.so", "libdl.so",   "linux-vdso.so"};
	Elf64_Phdr segment;
	uint64_t value;

	if (object->is_loader)
		return HOME_C_LIBRARY;
	for (size_t i = 0; i < COUNT(c_libraries); i++)
		if (strncmp(object->soname, c_libraries[i], strlen(c_libraries[i])) == 0)
			return HOME_C_LIBRARY;
	if (!file || elf_segment_of_type(file, PT_INTERP, &segment) || elf_dynamic(file, DT_NEEDED, &value))
		return HOME_OTHER;
	return file->header.e_type == ET_EXEC || (elf_dynamic(file, DT_FLAGS_1, &value) && (value & DF_1_PIE))
	               ? HOME_STATIC
	               : HOME_OTHER;
}

/* For code without unwind information. Loaders have none for their entry, and musl's never returns from __dls3(). */
static bool starts_the_process(const struct elf_file *file, uint64_t address, uint8_t home)
{
	enum {
		ENTRY_CODE_SIZE = 80
	};

	return home == HOME_C_LIBRARY && file->header.e_entry &&
	       (address - file->header.e_entry < ENTRY_CODE_SIZE || symbol_names(file, address, "__dls3"));
}

/* `position` is a link-time address here. */
static bool row_in_file(const struct elf_file *file, struct position position, struct unwind_row *row, uint8_t *home)
{
	uint64_t inside = position_inside(position);
	struct go_function function;
	struct go_table table;
	uint32_t depth;
	bool is_described = unwind_row_at(file, inside, row);
	bool is_go = !is_described && go_table_open(&table, file) && go_table_find(&table, inside, &function);

	/* Go makes up the return address at the bottom of a goroutine, and the kernel that of a signal handler. */
	if (is_go && function.is_outermost)
		return outermost_row(row);
	if (position.is_return && !(is_described && row->is_signal_frame) &&
	    !cpu_follows_call(file, position.address)) {
		*home = HOME_INVALID;
		return false;
	}
	if (is_go) {
		if (function.switches_stacks || !go_stack_depth(&table, &function, inside, &depth))
			return false;
		cpu_plain_row(row, depth);
		return true;
	}
	if (is_described || cpu_infer_row(file, position.address, position.is_return, row))
		return true;
	/* musl calls main() and each thread's function from code that exits with the result, and never returns. */
	if (position.is_return && *home != HOME_OTHER && cpu_passes_result_on(file, position.address))
		return outermost_row(row);
	return starts_the_process(file, inside, *home) && outermost_row(row);
}

/* The caller holds objects_lock(). False if there is no unwind row for the frame. */
static bool find_row(struct position position, struct unwind_row *row, uint8_t *home)
{
	*home = HOME_C_LIBRARY;
	if (cpu_is_restorer(position.address)) {
		cpu_signal_row(row);
		return true;
	}
	if (!position.is_return && vdso_stub_at(position.address)) {
		cpu_plain_row(row, 0);
		return true;
	}

	struct object *object = object_at(position_inside(position));
	const struct elf_file *file = object ? object_file(object) : NULL;

	*home = object ? home_of(object, file) : position.is_return ? HOME_INVALID : HOME_NONE;
	return file &&
	       row_in_file(file, (struct position){position.address - object->bias, position.is_return}, row, home);
}

/*
 * Reduces a row to struct frame if it can. In nearly every row the CFA is a register plus a constant, and a few
 * registers are saved just below it.
 */
static enum frame_step condense(const struct unwind_row *row, struct frame *frame)
{
	uint8_t return_kind = row->columns[row->return_column].kind;

	if (return_kind == UNWIND_UNDEFINED)
		return STEP_OUTERMOST;
	if (row->is_signal_frame)
		return STEP_SIGNAL;
	if (row->cfa.kind != UNWIND_IS_REGISTER || row->cfa.column >= UNWIND_COLUMNS ||
	    row->cfa.offset != (int32_t)row->cfa.offset ||
	    (return_kind != UNWIND_AT_OFFSET && return_kind != UNWIND_UNCHANGED))
		return STEP_GENERAL;
	frame->cfa_column = row->cfa.column;
	frame->cfa_offset = row->cfa.offset;
	frame->return_column = row->return_column;
	for (unsigned column = 0; column < UNWIND_COLUMNS; column++) {
		const struct unwind_rule *rule = &row->columns[column];
		int8_t word = (int8_t)(rule->offset / 8);

		if (rule->kind <= UNWIND_UNDEFINED)
			continue;
		if (rule->kind != UNWIND_AT_OFFSET || word * 8 != rule->offset || frame->save_count == FRAME_SAVES)
			return STEP_GENERAL;
		frame->saves[frame->save_count].column = column;
		frame->saves[frame->save_count++].word = word;
	}
	return STEP_SIMPLE;
}

void frame_learn(struct position position, struct frame *frame)
{
	struct unwind_row row;

	*frame = (struct frame){.step = STEP_LOST};
	objects_lock();
	/* A call overwrites the link register, so a frame that has made one cannot have its return address there. */
	if (find_row(position, &row, &frame->home) &&
	    !(position.is_return && row.columns[row.return_column].kind == UNWIND_UNCHANGED))
		frame->step = condense(&row, frame);
	objects_unlock();
	if (frame->step == STEP_SIGNAL)
		frame->home = HOME_C_LIBRARY;
}

bool frame_step_slowly(struct position *position, struct unwind_state *state)
{
	struct unwind_row row;
	uint8_t home;

	objects_lock();

	bool stepped = find_row(*position, &row, &home) && unwind_apply(&row, state, cpu_stack_column);

	objects_unlock();
	if (stepped)
		*position =
		        (struct position){cpu_return_address(state->values[row.return_column]), !row.is_signal_frame};
	return stepped;
}

static enum match match_in_object(struct object *object, struct position position, struct place place)
{
	uint64_t inside = position_inside(position) - object->bias;
	struct symbol symbol;

	if (place.has_offset && place.offset != position.address - object->bias)
		return MATCH_OBJECT;
	if (!place.symbol)
		return MATCH_PLACE;

	const struct elf_file *file = object_file(object);

	if (file && symbol_names(file, inside, place.symbol))
		return MATCH_PLACE;
	return file && (symbol_at(file, inside, &symbol) || symbol_exists(file, place.symbol)) ? MATCH_OBJECT
	                                                                                       : MATCH_PERHAPS;
}

enum match frame_learn_match(struct position position, uint32_t place)
{
	enum match match = MATCH_NONE;

	objects_lock();

	struct object *object = object_at(position_inside(position));

	if (object && policy_place_names(sandbox.policy, place, object->path, object->soname))
		match = match_in_object(object, position, policy_place(sandbox.policy, place));
	objects_unlock();
	return match;
}
