/* The stack machine of DWARF expressions, as far as call frame information may use it. */
#include "base/elf/unwind.h"

/* DW_OP */
enum {
	OP_READ = 0x06,
	OP_CONSTANT_U8 = 0x08, /* then signed, and both again for 16, 32 and 64 bits */
	OP_CONSTANT_S64 = 0x0f,
	OP_CONSTANT_ULEB,
	OP_CONSTANT_SLEB,
	OP_DUPLICATE,
	OP_DROP,
	OP_OVER,
	OP_PICK,
	OP_SWAP,
	OP_ROTATE,
	OP_ABSOLUTE = 0x19,
	OP_AND,
	OP_DIVIDE,
	OP_MINUS,
	OP_MODULO,
	OP_MULTIPLY,
	OP_NEGATE,
	OP_NOT,
	OP_OR,
	OP_PLUS,
	OP_PLUS_CONSTANT,
	OP_SHIFT_LEFT,
	OP_SHIFT_RIGHT,
	OP_SHIFT_RIGHT_SIGNED,
	OP_XOR,
	OP_BRANCH,
	OP_EQUAL,
	OP_AT_LEAST,
	OP_GREATER,
	OP_AT_MOST,
	OP_LESS,
	OP_UNEQUAL,
	OP_SKIP,
	OP_LITERAL_0,
	OP_LITERAL_31 = 0x4f,
	OP_REGISTER_0 = 0x70, /* plus an offset */
	OP_REGISTER_31 = 0x8f,
	OP_REGISTER = 0x92,
	OP_READ_SIZED = 0x94,
	OP_NOP = 0x96,
};

/* An expression may loop, so its steps are limited. */
enum {
	STACK_LIMIT = 32,
	STEP_LIMIT = 256
};

struct machine {
	const struct unwind_state *state;
	struct cursor whole, code;
	uint64_t stack[STACK_LIMIT];
	unsigned depth;
	bool failed;
};

static uint64_t fail(struct machine *machine)
{
	machine->failed = true;
	return 0;
}

static void push(struct machine *machine, uint64_t value)
{
	if (machine->depth == STACK_LIMIT)
		fail(machine);
	else
		machine->stack[machine->depth++] = value;
}

static uint64_t pop(struct machine *machine)
{
	return machine->depth ? machine->stack[--machine->depth] : fail(machine);
}

static uint64_t peek(struct machine *machine, unsigned below)
{
	return below < machine->depth ? machine->stack[machine->depth - 1 - below] : fail(machine);
}

/* Moves the top of the stack below the next `count - 1` values. */
static void sink(struct machine *machine, unsigned count)
{
	uint64_t top = peek(machine, 0);

	peek(machine, count - 1);
	if (machine->failed)
		return;
	for (unsigned i = 1; i < count; i++)
		machine->stack[machine->depth - i] = machine->stack[machine->depth - i - 1];
	machine->stack[machine->depth - count] = top;
}

static uint64_t read_memory(struct machine *machine, size_t size)
{
	uint64_t value = 0, address = pop(machine);

	return size <= sizeof value && machine->state->read(address, &value, size) ? value : fail(machine);
}

static uint64_t read_register(struct machine *machine, uint64_t column)
{
	return column < UNWIND_COLUMNS ? machine->state->values[column] + cursor_sleb(&machine->code) : fail(machine);
}

static uint64_t combine(struct machine *machine, uint8_t opcode)
{
	uint64_t right = pop(machine);
	uint64_t left = pop(machine);

	switch (opcode) {
	case OP_AND:
		return left & right;
	case OP_OR:
		return left | right;
	case OP_XOR:
		return left ^ right;
	case OP_PLUS:
		return left + right;
	case OP_MINUS:
		return left - right;
	case OP_MULTIPLY:
		return left * right;
	case OP_DIVIDE: /* INT64_MIN divided by -1 would fault */
		if (right == UINT64_MAX)
			return -left;
		return right ? (uint64_t)((int64_t)left / (int64_t)right) : fail(machine);
	case OP_MODULO:
		return right ? left % right : fail(machine);
	case OP_SHIFT_LEFT:
		return right < 64 ? left << right : 0;
	case OP_SHIFT_RIGHT:
		return right < 64 ? left >> right : 0;
	case OP_SHIFT_RIGHT_SIGNED:
		return (int64_t)left >> smaller(right, 63);
	case OP_EQUAL:
		return left == right;
	case OP_UNEQUAL:
		return left != right;
	case OP_AT_LEAST:
		return (int64_t)left >= (int64_t)right;
	case OP_GREATER:
		return (int64_t)left > (int64_t)right;
	case OP_AT_MOST:
		return (int64_t)left <= (int64_t)right;
	case OP_LESS:
		return (int64_t)left < (int64_t)right;
	default:
		return fail(machine);
	}
}

/* For the operations that push one value. */
static uint64_t compute(struct machine *machine, uint8_t opcode)
{
	struct cursor *code = &machine->code;

	switch (opcode) {
	case OP_LITERAL_0 ... OP_LITERAL_31:
		return opcode - OP_LITERAL_0;
	case OP_CONSTANT_U8 ... OP_CONSTANT_S64: {
		size_t size = 1 << (opcode - OP_CONSTANT_U8) / 2;

		return opcode & 1 ? (uint64_t)cursor_signed(code, size) : cursor_unsigned(code, size);
	}
	case OP_CONSTANT_ULEB:
	case OP_CONSTANT_SLEB:
		return cursor_leb128(code, opcode == OP_CONSTANT_SLEB);
	case OP_REGISTER_0 ... OP_REGISTER_31:
		return read_register(machine, opcode - OP_REGISTER_0);
	case OP_REGISTER:
		return read_register(machine, cursor_uleb(code));
	case OP_READ:
		return read_memory(machine, sizeof(uint64_t));
	case OP_READ_SIZED:
		return read_memory(machine, cursor_unsigned(code, 1));
	case OP_DUPLICATE:
		return peek(machine, 0);
	case OP_OVER:
		return peek(machine, 1);
	case OP_PICK:
		return peek(machine, cursor_unsigned(code, 1));
	case OP_ABSOLUTE:
		return (int64_t)peek(machine, 0) < 0 ? -pop(machine) : pop(machine);
	case OP_NEGATE:
		return -pop(machine);
	case OP_NOT:
		return ~pop(machine);
	case OP_PLUS_CONSTANT:
		return pop(machine) + cursor_uleb(code);
	default:
		return combine(machine, opcode);
	}
}

static void step(struct machine *machine)
{
	uint8_t opcode = cursor_unsigned(&machine->code, 1);

	if (opcode == OP_BRANCH || opcode == OP_SKIP) {
		int64_t distance = cursor_signed(&machine->code, 2);

		if (!machine->code.failed && (opcode == OP_SKIP || pop(machine)))
			machine->code = cursor_after(machine->whole, machine->code.address + distance);
	} else if (opcode == OP_SWAP || opcode == OP_ROTATE) {
		sink(machine, opcode == OP_SWAP ? 2 : 3);
	} else if (opcode == OP_DROP) {
		pop(machine);
	} else if (opcode != OP_NOP) {
		push(machine, compute(machine, opcode));
	}
}

bool unwind_evaluate(const struct unwind_rule *rule, const struct unwind_state *state, const uint64_t *first,
                     uint64_t *result)
{
	struct cursor code = {.at = rule->expression, .left = rule->expression_size};
	struct machine machine = {.state = state, .whole = code, .code = code};

	if (first)
		push(&machine, *first);
	for (unsigned steps = 0; machine.code.left && !machine.failed && steps < STEP_LIMIT; steps++)
		step(&machine);
	*result = pop(&machine);
	return !machine.failed && !machine.code.failed && !machine.code.left;
}
