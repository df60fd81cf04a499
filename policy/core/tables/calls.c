#include "policy/core/tables/rows.h"

const struct spelling *call_spelling(enum call_id call)
{
	return &spelling_table[call];
}

const struct operation *operation_info(enum operation_id operation)
{
	return &operation_table[operation];
}

enum call_id call_from_number(uint64_t number)
{
	return number < CALL_NUMBER_LIMIT ? calls_by_number[number] : CALL_UNKNOWN;
}

int call_number(enum call_id call)
{
	return call_rows[call].number;
}

unsigned call_descriptor_arguments(enum call_id call)
{
	return call_rows[call].descriptors;
}

const uint16_t *call_operations(enum call_id call)
{
	return &operation_lists[call_rows[call].operations];
}

enum operation_id call_alternative(enum call_id call)
{
	return call_rows[call].implies ? OP_UNKNOWN : call_operations(call)[1];
}

enum operation_id call_implied(enum call_id call)
{
	return call_rows[call].implies ? call_operations(call)[1] : OP_UNKNOWN;
}

unsigned operation_access(enum operation_id operation)
{
	return operation_table[operation].access;
}
