#include "base/elf/unwind.h"

#include "base/elf/eh_frame.h"

/* DW_CFA. The last three keep an operand in their low six bits. */
enum {
	CFA_NOP,
	CFA_SET_LOCATION,
	CFA_ADVANCE_1,
	CFA_ADVANCE_2,
	CFA_ADVANCE_4,
	CFA_OFFSET_EXTENDED,
	CFA_RESTORE_EXTENDED,
	CFA_UNDEFINED,
	CFA_SAME_VALUE,
	CFA_REGISTER,
	CFA_REMEMBER_STATE,
	CFA_RESTORE_STATE,
	CFA_DEFINE,
	CFA_DEFINE_REGISTER,
	CFA_DEFINE_OFFSET,
	CFA_DEFINE_EXPRESSION,
	CFA_EXPRESSION,
	CFA_OFFSET_EXTENDED_SIGNED,
	CFA_DEFINE_SIGNED,
	CFA_DEFINE_OFFSET_SIGNED,
	CFA_VALUE_OFFSET,
	CFA_VALUE_OFFSET_SIGNED,
	CFA_VALUE_EXPRESSION,
	/* AArch64; ignored, as a walk strips the signature from every return address. */
	CFA_TOGGLE_SIGNED_RETURN = 0x2d,
	CFA_ARGUMENTS_SIZE = 0x2e,
	CFA_NEGATIVE_OFFSET = 0x2f,
	CFA_ADVANCE = 0x40,
	CFA_OFFSET = 0x80,
	CFA_RESTORE = 0xc0,
	CFA_OPERAND = 0x3f,
};

/* How deep CFA_REMEMBER_STATE may nest. Compilers use one level. */
enum {
	REMEMBERED_LIMIT = 3
};

struct interpreter {
	const struct frame_common *common;
	struct cursor code;
	uint64_t location;
	struct unwind_row *row;
	struct unwind_row initial;
	struct unwind_row remembered[REMEMBERED_LIMIT];
	unsigned remembered_count;
};

static bool set_rule(struct interpreter *interpreter, uint64_t column, struct unwind_rule rule)
{
	if (column < UNWIND_COLUMNS)
		interpreter->row->columns[column] = rule;
	return true;
}

static bool restore_rule(struct interpreter *interpreter, uint64_t column)
{
	return column >= UNWIND_COLUMNS || set_rule(interpreter, column, interpreter->initial.columns[column]);
}

static struct unwind_rule offset_rule(const struct interpreter *interpreter, enum unwind_kind kind, uint64_t factor)
{
	return (struct unwind_rule){.kind = kind, .offset = factor * interpreter->common->data_alignment};
}

static struct unwind_rule expression_rule(struct cursor *code, enum unwind_kind kind)
{
	struct cursor expression = cursor_take(code, cursor_uleb(code));

	return (struct unwind_rule){.kind = kind, .expression = expression.at, .expression_size = expression.left};
}

/* The instructions whose first operand is the column that they give a rule. */
static bool run_column_instruction(struct interpreter *interpreter, uint8_t opcode)
{
	struct cursor *code = &interpreter->code;
	uint64_t column = cursor_uleb(code);
	struct unwind_rule rule = {0};

	switch (opcode) {
	case CFA_OFFSET_EXTENDED:
	case CFA_OFFSET_EXTENDED_SIGNED:
		rule = offset_rule(interpreter, UNWIND_AT_OFFSET, cursor_leb128(code, opcode != CFA_OFFSET_EXTENDED));
		break;
	case CFA_NEGATIVE_OFFSET:
		rule = offset_rule(interpreter, UNWIND_AT_OFFSET, -cursor_uleb(code));
		break;
	case CFA_VALUE_OFFSET:
	case CFA_VALUE_OFFSET_SIGNED:
		rule = offset_rule(interpreter, UNWIND_IS_OFFSET, cursor_leb128(code, opcode != CFA_VALUE_OFFSET));
		break;
	case CFA_EXPRESSION:
	case CFA_VALUE_EXPRESSION:
		rule = expression_rule(code, opcode == CFA_EXPRESSION ? UNWIND_AT_EXPRESSION : UNWIND_IS_EXPRESSION);
		break;
	case CFA_REGISTER:
		rule.kind = UNWIND_IS_REGISTER;
		rule.column = smaller(cursor_uleb(code), UNWIND_COLUMNS);
		break;
	case CFA_UNDEFINED:
		rule.kind = UNWIND_UNDEFINED;
		break;
	case CFA_SAME_VALUE:
		break;
	case CFA_RESTORE_EXTENDED:
		return restore_rule(interpreter, column);
	default:
		return false;
	}
	return set_rule(interpreter, column, rule);
}

static bool define_cfa(struct interpreter *interpreter, uint8_t opcode)
{
	struct unwind_rule *cfa = &interpreter->row->cfa;
	struct cursor *code = &interpreter->code;

	/* RISC-V's assembler defines the first CFA with CFA_DEFINE_REGISTER alone. */
	if (opcode == CFA_DEFINE || opcode == CFA_DEFINE_SIGNED ||
	    (opcode == CFA_DEFINE_REGISTER && cfa->kind == UNWIND_UNCHANGED))
		cfa->kind = UNWIND_IS_REGISTER;
	if (cfa->kind != UNWIND_IS_REGISTER)
		return false;
	if (opcode != CFA_DEFINE_OFFSET && opcode != CFA_DEFINE_OFFSET_SIGNED)
		cfa->column = smaller(cursor_uleb(code), UNWIND_COLUMNS);
	if (opcode == CFA_DEFINE || opcode == CFA_DEFINE_OFFSET)
		cfa->offset = cursor_uleb(code);
	else if (opcode != CFA_DEFINE_REGISTER)
		cfa->offset = cursor_sleb(code) * interpreter->common->data_alignment;
	return true;
}

static bool advance(struct interpreter *interpreter, uint64_t units)
{
	interpreter->location += units * interpreter->common->code_alignment;
	return true;
}

static bool run_instruction(struct interpreter *interpreter)
{
	struct cursor *code = &interpreter->code;
	uint8_t opcode = cursor_unsigned(code, 1);

	switch (opcode) {
	case CFA_ADVANCE ... CFA_ADVANCE + CFA_OPERAND:
		return advance(interpreter, opcode & CFA_OPERAND);
	case CFA_OFFSET ... CFA_OFFSET + CFA_OPERAND:
		return set_rule(interpreter, opcode & CFA_OPERAND,
		                offset_rule(interpreter, UNWIND_AT_OFFSET, cursor_uleb(code)));
	case CFA_RESTORE ... CFA_RESTORE + CFA_OPERAND:
		return restore_rule(interpreter, opcode & CFA_OPERAND);
	case CFA_ADVANCE_1 ... CFA_ADVANCE_4:
		return advance(interpreter, cursor_unsigned(code, 1 << (opcode - CFA_ADVANCE_1)));
	case CFA_SET_LOCATION:
		interpreter->location = eh_frame_pointer(code, interpreter->common->pointer_encoding);
		return true;
	case CFA_DEFINE ... CFA_DEFINE_OFFSET:
	case CFA_DEFINE_SIGNED ... CFA_DEFINE_OFFSET_SIGNED:
		return define_cfa(interpreter, opcode);
	case CFA_DEFINE_EXPRESSION:
		interpreter->row->cfa = expression_rule(code, UNWIND_IS_EXPRESSION);
		return true;
	case CFA_REMEMBER_STATE:
		if (interpreter->remembered_count == REMEMBERED_LIMIT)
			return false;
		interpreter->remembered[interpreter->remembered_count++] = *interpreter->row;
		return true;
	case CFA_RESTORE_STATE:
		if (!interpreter->remembered_count)
			return false;
		*interpreter->row = interpreter->remembered[--interpreter->remembered_count];
		return true;
	case CFA_ARGUMENTS_SIZE:
		cursor_uleb(code);
		return true;
	case CFA_TOGGLE_SIGNED_RETURN:
	case CFA_NOP:
		return true;
	default:
		return run_column_instruction(interpreter, opcode);
	}
}

static bool run(struct interpreter *interpreter, struct cursor code, uint64_t address)
{
	interpreter->code = code;
	while (interpreter->code.left && interpreter->location <= address)
		if (!run_instruction(interpreter))
			return false;
	return !interpreter->code.failed;
}

bool unwind_row_at(const struct elf_file *file, uint64_t address, struct unwind_row *row)
{
	struct frame_description description;
	struct interpreter interpreter;
	struct eh_frame table;

	if (!eh_frame_open(&table, file) || !eh_frame_find(&table, address, &description) ||
	    table.common.return_column >= UNWIND_COLUMNS)
		return false;
	*row = (struct unwind_row){.return_column = table.common.return_column,
	                           .is_signal_frame = table.common.is_signal_frame};
	interpreter.common = &table.common;
	interpreter.location = description.start;
	interpreter.row = row;
	interpreter.initial = *row;
	interpreter.remembered_count = 0;
	if (!run(&interpreter, table.common.instructions, address))
		return false;
	interpreter.initial = *row;
	return run(&interpreter, description.instructions, address) && row->cfa.kind != UNWIND_UNCHANGED;
}

/* `cfa` is NULL while the rule for the CFA itself is followed. An unchanged or undefined rule leaves `value` alone. */
static bool follow_rule(const struct unwind_rule *rule, const struct unwind_state *state, const uint64_t *cfa,
                        uint64_t *value)
{
	uint64_t base = cfa ? *cfa : 0;

	switch (rule->kind) {
	case UNWIND_AT_OFFSET:
		return state->read(base + rule->offset, value, sizeof *value);
	case UNWIND_IS_OFFSET:
		*value = base + rule->offset;
		return true;
	case UNWIND_IS_REGISTER:
		if (rule->column >= UNWIND_COLUMNS)
			return false;
		*value = state->values[rule->column] + rule->offset;
		return true;
	case UNWIND_AT_EXPRESSION:
		return unwind_evaluate(rule, state, cfa, &base) && state->read(base, value, sizeof *value);
	case UNWIND_IS_EXPRESSION:
		return unwind_evaluate(rule, state, cfa, value);
	default:
		return true;
	}
}

bool unwind_apply(const struct unwind_row *row, struct unwind_state *state, unsigned stack_column)
{
	struct unwind_state caller = *state;
	uint64_t cfa = 0;

	if (!follow_rule(&row->cfa, state, NULL, &cfa))
		return false;
	caller.values[stack_column] = cfa;
	for (unsigned column = 0; column < UNWIND_COLUMNS; column++)
		if (!follow_rule(&row->columns[column], state, &cfa, &caller.values[column]))
			return false;
	*state = caller;
	return true;
}
