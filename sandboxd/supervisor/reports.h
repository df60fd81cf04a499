/* Serves the requests for a record and for a message. See sandboxd/abi/record_claim.h. */
#pragma once

#include "sandboxd/supervisor/caller.h"

void serve_record(struct caller *caller);

/* It needs nothing of the caller but its PID, since the caller may have died by now. */
void serve_message(struct caller *caller);
void serve_kind(struct caller *caller);
