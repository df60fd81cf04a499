/* The calls that the runtime makes in its own way. It implements call.h. */
#pragma once

#include "sandboxd/runtime/call.h"

/* NULL if the call is simply forwarded. */
call_handler *perform_handler(enum call_id call);
