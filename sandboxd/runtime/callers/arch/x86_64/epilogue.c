/*
 * Unwinds code that has no unwind information, such as musl's. It follows the code to a `ret`, and notes on the way
 * what it does to the stack pointer. The walk checks that the return address so found follows a call.
 */
#include "rewriter/arch/x86_64/decode.h"
#include "sandboxd/runtime/callers/arch/x86_64/columns.h"
#include "sandboxd/runtime/callers/cpu_frames.h"

#include <string.h>

enum {
	FORK_LIMIT = 48,
	STEP_LIMIT = 4096,
	NO_COLUMN = 0xff,
	NOT_SAVED = INT32_MIN
};

/* Of the registers that a function must preserve, only rbp can be needed to find a later frame. */
struct path {
	uint64_t address;
	int32_t offset;        /* the stack pointer is now this far above the starting value of `base` */
	int32_t written_below; /* slots below this offset are yet to be pushed, so they hold nothing now */
	int32_t saved_rbp;     /* the offset that rbp is popped from */
	uint8_t base;          /* COLUMN_RSP, COLUMN_RBP, or NO_COLUMN while it is unknown */
	int8_t alignment;      /* of `offset` at calls, modulo 16; negative if not known */
};

struct search {
	const struct elf_file *file;
	struct path forks[FORK_LIMIT];
	unsigned fork_count;
};

static void rebase_on_rbp(struct path *path, int32_t offset)
{
	path->base = path->saved_rbp == NOT_SAVED ? COLUMN_RBP : NO_COLUMN;
	path->offset = offset;
	path->written_below = INT32_MIN;
	path->alignment = -1;
}

static void pop(struct path *path, bool into_rbp)
{
	if (into_rbp && path->offset >= path->written_below)
		path->saved_rbp = path->offset;
	path->offset += 8;
}

static void push(struct path *path)
{
	if (path->offset > path->written_below)
		path->written_below = path->offset;
	path->offset -= 8;
}

/* The signed number that ends an instruction whose ModRM byte is its third. Frames are never near 256 KiB. */
static bool small_operand(const uint8_t *code, size_t length, int32_t *value)
{
	enum {
		LARGEST = 1 << 18
	};
	struct cursor operand = {.at = code + 3, .left = length - 3};

	if (length != 4 && length != 7)
		return false;
	*value = cursor_signed(&operand, operand.left);
	return *value > -LARGEST && *value < LARGEST;
}

/* For an instruction with a 64-bit operand size. */
static void track_wide(struct path *path, const uint8_t *code, size_t length)
{
	uint8_t rex = code[0], opcode = code[1], modrm = code[2];
	bool rsp_is_operand = !(rex & 1) && (modrm & 0xc7) == 0xc4;
	bool rsp_is_register = !(rex & 4) && (modrm & 0x38) == 0x20;
	bool has_immediate = opcode == 0x81 || opcode == 0x83;
	int32_t value;

	if (rsp_is_operand && has_immediate && (modrm == 0xc4 || modrm == 0xec) && small_operand(code, length, &value))
		path->offset += modrm == 0xc4 ? value : -value; /* add or sub */
	else if (rex == 0x48 && opcode == 0x8d && (modrm & 0x3f) == 0x25 && modrm >> 6 &&
	         small_operand(code, length, &value))
		rebase_on_rbp(path, value); /* lea value(%rbp), %rsp */
	else if (rex == 0x48 && opcode == 0x89 && modrm == 0xec)
		rebase_on_rbp(path, 0); /* mov %rbp, %rsp */
	else if ((rsp_is_operand && (has_immediate || opcode == 0x01 || opcode == 0x29 || opcode == 0x89)) ||
	         (rsp_is_register && (opcode == 0x8b || opcode == 0x8d)))
		path->base = NO_COLUMN;
}

static void track(struct path *path, const uint8_t *code, size_t length)
{
	bool has_rex = (code[0] & 0xf0) == 0x40;
	uint8_t opcode = code[has_rex];

	if ((opcode & 0xf8) == 0x58 || opcode == 0x8f || opcode == 0x9d) {
		pop(path, code[0] == 0x5d);
	} else if ((opcode & 0xf8) == 0x50 || opcode == 0x68 || opcode == 0x6a || opcode == 0x9c ||
	           (opcode == 0xff && (code[has_rex + 1] & 0x38) == 0x30)) {
		push(path);
	} else if (opcode == 0xc9) { /* leave */
		rebase_on_rbp(path, 0);
		pop(path, true);
	} else if (has_rex && (code[0] & 8) && length >= 3) {
		track_wide(path, code, length);
	}
}

/* Does nothing if the search has been there, or has no room left. */
static void add_fork(struct search *search, struct path path, uint64_t address)
{
	for (unsigned i = 0; i < search->fork_count; i++)
		if (search->forks[i].address == address)
			return;
	if (search->fork_count == FORK_LIMIT)
		return;
	path.address = address;
	search->forks[search->fork_count++] = path;
}

/*
 * A path that runs on after a call that never returns enters the next function. Its `ret` then gives it away: the stack
 * is aligned to 16 at a call, and so cannot be at the `ret` of the function that made the call.
 */
static bool is_sound_return(const struct path *path)
{
	return path->base != NO_COLUMN && path->offset >= 0 && path->offset >= path->written_below &&
	       (path->alignment < 0 || ((path->offset + 8) & 15) == path->alignment);
}

/* Runs to the end of a block. True at a sound `ret`. */
static bool follow(struct search *search, struct path *path, unsigned *steps)
{
	static const uint8_t new_frame[] = {0x48, 0x89, 0xe5}; /* mov %rsp, %rbp */
	struct cursor code = elf_bytes_at(search->file, path->address);
	struct instruction instruction;

	for (; !code.failed && ++*steps < STEP_LIMIT && x86_decode(&instruction, code.at, code.left);
	     cursor_skip(&code, instruction.length)) {
		if (instruction.flow == FLOW_END)
			return code.at[instruction.length - 1] == 0xc3 && instruction.length <= 2 &&
			       is_sound_return(path);
		if (instruction.flow == FLOW_BRANCH || instruction.flow == FLOW_JUMP)
			add_fork(search, *path, code.address + instruction.length + instruction.displacement);
		if (instruction.flow == FLOW_JUMP ||
		    (instruction.length == sizeof new_frame && memcmp(code.at, new_frame, sizeof new_frame) == 0 &&
		     path->written_below > path->offset))
			return false;
		if (instruction.flow == FLOW_CALL && path->alignment < 0)
			path->alignment = path->offset & 15;
		track(path, code.at, instruction.length);
	}
	return false;
}

bool cpu_infer_row(const struct elf_file *file, uint64_t address, bool is_return, struct unwind_row *row)
{
	struct path start = {.written_below = INT32_MIN,
	                     .saved_rbp = NOT_SAVED,
	                     .base = COLUMN_RSP,
	                     .alignment = is_return ? 0 : -1};
	struct search search = {.file = file};
	unsigned steps = 0;

	add_fork(&search, start, address);
	for (unsigned i = 0; i < search.fork_count; i++) {
		struct path path = search.forks[i];

		if (!follow(&search, &path, &steps))
			continue;
		cpu_plain_row(row, path.offset);
		row->cfa.column = path.base;
		if (path.saved_rbp != NOT_SAVED)
			row->columns[COLUMN_RBP] = (struct unwind_rule){.kind = UNWIND_AT_OFFSET,
			                                                .offset = path.saved_rbp - row->cfa.offset};
		return true;
	}
	return false;
}

static bool is_indirect_call(const struct elf_file *file, uint64_t address, size_t length)
{
	struct cursor code = elf_bytes_at(file, address);
	struct instruction instruction;

	return !code.failed && x86_decode(&instruction, code.at, code.left) && instruction.length == length &&
	       instruction.flow == FLOW_CALL && instruction.reference == REFERS_NOWHERE;
}

bool cpu_passes_result_on(const struct elf_file *file, uint64_t address)
{
	struct cursor code = elf_bytes_at(file, address);

	if (code.left && code.at[0] == 0x48)
		cursor_skip(&code, 1);
	return code.left > 2 && memcmp(code.at, "\x89\xc7\xe8", 3) == 0 && /* mov %eax, %edi; call */
	       (is_indirect_call(file, address - 2, 2) || is_indirect_call(file, address - 3, 3));
}
