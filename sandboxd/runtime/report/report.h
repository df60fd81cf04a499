/* Tells the user what happened: denials and the log. */
#pragma once

#include "policy/core/eval/eval.h"
#include "sandboxd/runtime/cpu/call_maker.h"

/* Writes a verdict's record. `request` may be NULL or lack copies; what the record needs is then read for it alone. */
void report_verdict(const struct call *call, const struct request *request, struct verdict verdict);

/*
 * For a trace: formats the call as the JSON record of an allowed call, and passes that to `take` instead of the log. It
 * does nothing if memory is short.
 */
void report_print_record(const struct call *call, void (*take)(const struct text *record));

/* Whether report_before() must see this call, which could otherwise stay in the fast lane. */
bool report_watches(enum call_id call);

/* Writes what could not be written after the call: the count of dropped records, or a warning of an RLIMIT_FSIZE. */
void report_before(const struct call *call);
