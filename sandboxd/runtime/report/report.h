/* Tells the user what happened: denials, the log, and the runtime's own messages. */
#pragma once

#include "policy/eval/eval.h"
#include "sandboxd/runtime/call.h"

/*
 * Records a verdict as the settings ask, and does not return from a deny that holds. `request` may be NULL or lack
 * copies; what the record needs is then read for it alone.
 */
void report_verdict(const struct call *call, const struct request *request, struct verdict verdict);

/* Hands `take` the log's record of an allowed call, which no log gets. It does nothing if memory is short. */
void report_print_record(const struct call *call, void (*take)(const struct text *record));

/* Whether report_verdict() has anything to do for this action. If not, the call can stay in the fast lane. */
bool report_wants(enum action action);

/* Whether this is a refusal under --audit, which is recorded and not carried out. */
bool report_spares(struct verdict verdict);

/* Whether report_leaving() must see this call, which could otherwise stay in the fast lane. */
bool report_watches(enum call_id call);

/* Writes what could not be written after the call: the count of dropped records, or a warning of an RLIMIT_FSIZE. */
void report_leaving(const struct call *call);

/* "detox: MESSAGE\n", to stderr while it is the file that it was at launch, and to syslog otherwise. */
PRINTF_LIKE(1, 2) void report_message(const char *format, ...);
