/* Which permitted calls the runtime makes in a way of its own. */
#pragma once

#include "sandboxd/runtime/cpu/call_maker.h"

/* NULL if the call is only forwarded. */
call_maker *call_maker_of(enum call_id call);

long call_perform(struct call *call);
