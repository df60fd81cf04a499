/* The trigger `ready`: sd_notify()'s READY=1, however the program sends it. */
#pragma once

#include "sandboxd/monitor/call.h"

/* Whether a call of this number could send it. */
bool ready_may_be_sent_by(enum call_id call);
/* Whether the call sends a unix datagram that has that line. */
bool ready_is_sent_by(const struct call *call);
