#include "sandboxd/runtime/code/lane_table.h"

#include "sandboxd/runtime/memory/sandbox.h"

FROZEN struct lane lanes[CALL_NUMBER_LIMIT];

bool lane_forwards(uint32_t number)
{
	return number < CALL_NUMBER_LIMIT && lanes[number].kind == LANE_FORWARD;
}

bool lane_is_constant(uint32_t number, int64_t *result)
{
	if (number >= CALL_NUMBER_LIMIT || lanes[number].kind != LANE_CONSTANT ||
	    settings_use(sandbox.settings, ADDON_stats))
		return false;
	*result = lanes[number].result;
	return true;
}
