/* The table of the permitted calls that the runtime cannot simply forward, and of the function that makes each. */
#pragma once

#include "sandboxd/runtime/cpu/call_maker.h"

/* NULL if the call is only forwarded. */
call_maker *call_maker_of(enum call_id call);

/* Makes a permitted call, by its maker or by forwarding it. */
long call_perform(struct call *call);
