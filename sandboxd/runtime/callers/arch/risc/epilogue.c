/*
 * Unwinds code that has no unwind information, such as musl's. It follows the code to a return, and notes on the way
 * what it does to the stack pointer and where it loads the link register from. The walk checks that the result follows
 * a call.
 */
#include "base_arch.h"
#include "sandboxd/runtime/callers/arch/risc/stack_effect.h"
#include "sandboxd/runtime/callers/cpu_frames.h"

enum {
	FORK_LIMIT = 48,
	STEP_LIMIT = 4096,
};

/* Where a register's value for the caller is: one of these, or an offset from the starting value of `base`. */
enum {
	IN_REGISTER = INT32_MIN,
	PUT_AWAY,  /* the path itself has stored it, so it is still in the register now */
	DESTROYED, /* by a call, so a load must follow */
};

struct path {
	uint64_t address;
	int32_t offset; /* the stack pointer is now this far above the starting value of `base` */
	int32_t link, frame;
	uint8_t base; /* REGISTER_SP, REGISTER_FRAME or SOURCE_UNKNOWN */
};

struct search {
	const struct elf_file *file;
	struct path forks[FORK_LIMIT];
	unsigned fork_count;
};

/*
 * False if the path saves a link register that is not the caller's: it has then run on into the next function, past a
 * call that never returns.
 */
static bool track(struct path *path, const struct stack_effect *effect)
{
	for (int i = 0; i < effect->count; i++) {
		bool is_link = effect->registers[i] == REGISTER_LINK;
		int32_t *location = is_link ? &path->link : &path->frame;

		if ((!is_link && effect->registers[i] != REGISTER_FRAME) || *location == PUT_AWAY)
			continue;
		if (effect->is_store && *location != IN_REGISTER)
			return false;
		*location = effect->is_store ? PUT_AWAY : path->offset + effect->offset + 8 * i;
	}
	if (effect->source != REGISTER_SP) {
		bool is_known =
		        effect->source == REGISTER_FRAME && path->frame == IN_REGISTER && path->link <= DESTROYED;

		path->base = is_known ? REGISTER_FRAME : SOURCE_UNKNOWN;
		path->offset = 0;
	}
	path->offset += effect->change;
	return true;
}

static void fork_to(struct search *search, const struct path *path, uint64_t address)
{
	bool is_new = search->fork_count < FORK_LIMIT;

	for (unsigned i = 0; i < search->fork_count; i++)
		is_new &= search->forks[i].address != address;
	if (is_new)
		search->forks[search->fork_count++] =
		        (struct path){address, path->offset, path->link, path->frame, path->base};
}

/* Runs to the end of a block. True at a return that can be believed. */
static bool follow(struct search *search, struct path *path, unsigned *steps)
{
	struct instruction instruction;

	for (struct cursor code = elf_bytes_at(search->file, path->address);
	     !code.failed && ++*steps < STEP_LIMIT && CPU_REWRITER.decode(&instruction, code.at, code.left);
	     cursor_skip(&code, instruction.length)) {
		struct stack_effect effect = {.source = REGISTER_SP};

		cpu_stack_effect(&effect, code.at, instruction.length);
		if (instruction.flow == FLOW_END)
			return effect.returns && path->link != DESTROYED && path->base != SOURCE_UNKNOWN &&
			       path->offset >= 0;
		if (instruction.flow == FLOW_BRANCH || instruction.flow == FLOW_JUMP)
			fork_to(search, path, code.address + instruction.length + instruction.displacement);
		if (instruction.flow == FLOW_CALL && path->link != PUT_AWAY)
			path->link = DESTROYED;
		if (instruction.flow == FLOW_JUMP || !track(path, &effect))
			return false;
	}
	return false;
}

static struct unwind_rule rule_for(int32_t location, int32_t top)
{
	return location > DESTROYED ? (struct unwind_rule){.kind = UNWIND_AT_OFFSET, .offset = location - top}
	                            : (struct unwind_rule){.kind = UNWIND_UNCHANGED};
}

bool cpu_infer_row(const struct elf_file *file, uint64_t address, bool is_return, struct unwind_row *row)
{
	struct search search = {
	        .file = file,
	        .forks = {{address, 0, is_return ? DESTROYED : IN_REGISTER, IN_REGISTER, REGISTER_SP}},
	        .fork_count = 1,
	};
	unsigned steps = 0;

	for (unsigned i = 0; i < search.fork_count; i++) {
		struct path path = search.forks[i];

		if (follow(&search, &path, &steps)) {
			cpu_plain_row(row, path.offset);
			row->cfa.column = path.base;
			row->columns[REGISTER_LINK] = rule_for(path.link, path.offset);
			row->columns[REGISTER_FRAME] = rule_for(path.frame, path.offset);
			return true;
		}
	}
	return false;
}
