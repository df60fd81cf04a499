/* For each system call, the arguments with which the policy may permit it, and those that the runtime needs besides. */
#include "guards/floor/floor_state.h"
#include "policy/core/tables/rows.h"

#include <stdlib.h>
#include <string.h>

void floor_fire(struct floor *floor, unsigned triggers)
{
	struct value arguments[CALL_ARGUMENTS];

	floor->fired = triggers;
	permits_start(floor);
	for (unsigned call = 1; call < CALL_COUNT; call++) {
		plain_arguments(arguments, call_rows[call].altered);
		if (call_number(call) >= 0)
			floor->calls[call].policy = call_permitted(floor, call, arguments, END_ALLOW, END_KILL);
	}
}

bool floor_restart(struct floor *floor)
{
	if (!floor->launch_calls && (floor->launch_calls = malloc(sizeof floor->calls)))
		memcpy(floor->launch_calls, floor->calls, sizeof floor->calls);
	for (unsigned call = 1; call < CALL_COUNT; call++)
		floor->calls[call] = (struct floor_call){.delegation = floor->calls[call].delegation};
	floor->grant_count = 0;
	floor_fire(floor, 0);
	return floor->launch_calls;
}

struct floor *floor_create(const struct policy_image *policy, enum floor_mode mode)
{
	struct floor *floor = calloc(1, sizeof *floor);

	if (!floor)
		return NULL;
	floor->policy = policy;
	floor->mode = mode;
	floor_fire(floor, 0);
	if (mode == FLOOR_FULL)
		delegation_choose(floor);
	return floor;
}

void floor_free(struct floor **floor)
{
	if (!*floor)
		return;
	decisions_free(&(*floor)->decisions);
	free((*floor)->launch_calls);
	free(*floor);
}

bool floor_may_permit(struct floor *floor, enum call_id call, struct argument_test argument)
{
	struct value arguments[CALL_ARGUMENTS];

	if (floor->calls[call].policy == END_KILL)
		return false;
	plain_arguments(arguments, 0);
	value_fix(&arguments[argument.argument], argument.mask, argument.value);
	return call_permitted(floor, call, arguments, END_ALLOW, END_KILL) != END_KILL;
}

void floor_grant(struct floor *floor, struct grant grant)
{
	struct outcomes to = {END_ALLOW, floor->calls[grant.call].runtime, false};

	if (call_number(grant.call) < 0)
		return;
	if (floor->grant_count == GRANT_LIMIT) {
		floor->decisions.out_of_memory = true;
		return;
	}
	floor->grants[floor->grant_count++] = grant;
	for (size_t i = COUNT(grant.tests); i--;) {
		struct value value = {.argument = grant.tests[i].argument, .live = UINT32_MAX};

		to.yes = value_has(&floor->decisions, value, grant.tests[i].mask, grant.tests[i].value, to);
	}
	floor->calls[grant.call].runtime = to.yes;
}

/* The bits of an argument that are the same in every use of the substitute. */
static struct argument_test constant_part(const struct substitute *substitute, unsigned argument)
{
	uint32_t set = argument == substitute->flags ? substitute->set : 0;

	return (struct argument_test){argument, substitute->from[argument] == FROM_ZERO ? UINT32_MAX : set, set};
}

/* The original's arguments, as they show in the substitute's. */
static void original_arguments(const struct substitute *substitute, struct value arguments[CALL_ARGUMENTS])
{
	plain_arguments(arguments, ~0U);
	for (unsigned i = 0; i < CALL_ARGUMENTS; i++) {
		uint64_t changed = i == substitute->flags ? substitute->set | substitute->clear : 0;

		if (substitute->from[i] < CALL_ARGUMENTS)
			arguments[substitute->from[i]] = (struct value){i, ~changed, changed, 0};
	}
}

static bool is_permitted_anyway(struct floor *floor, const struct substitute *substitute, decision original)
{
	struct value arguments[CALL_ARGUMENTS];

	plain_arguments(arguments, call_rows[substitute->call].altered);
	for (unsigned i = 0; i < call_spelling(substitute->call)->count; i++)
		value_fix(&arguments[i], constant_part(substitute, i).mask, constant_part(substitute, i).value);

	decision direct = call_permitted(floor, substitute->call, arguments, END_ALLOW, END_KILL);

	return direct == END_ALLOW || direct == original;
}

void floor_substitute(struct floor *floor, const struct substitute *substitute)
{
	struct floor_call *call = &floor->calls[substitute->call];
	struct value arguments[CALL_ARGUMENTS];

	if (floor->calls[substitute->original].policy == END_KILL || call->policy == END_ALLOW ||
	    call->runtime == END_ALLOW)
		return;
	original_arguments(substitute, arguments);
	if (is_permitted_anyway(floor, substitute,
	                        call_permitted(floor, substitute->original, arguments, END_ALLOW, END_KILL)))
		return;

	struct outcomes to = {call_permitted(floor, substitute->original, arguments, END_ALLOW, call->runtime),
	                      call->runtime, false};

	plain_arguments(arguments, 0);
	for (unsigned i = 0; i < call_spelling(substitute->call)->count; i++)
		to.yes = value_has(&floor->decisions, arguments[i], constant_part(substitute, i).mask,
		                   constant_part(substitute, i).value, to);
	call->runtime = to.yes;
	call->is_substitute = true;
}

bool floor_is_widened(const struct floor *floor, enum call_id call)
{
	return floor->calls[call].is_widened;
}
