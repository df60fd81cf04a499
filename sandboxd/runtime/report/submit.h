/* Under the full floor the process holds no log. It submits each call to the supervisor, which makes the record. */
#pragma once

#include "sandboxd/abi/record_claim.h"
#include "sandboxd/records/record.h"

/* For the log, or as a message for syslog. 0 or a negative errno, which may be one of those in record_claim.h. */
MUST_CHECK int submit_record(struct record_workspace *workspace, const struct record *record, bool is_for_syslog);

/* An enum hint_fate, or a negative errno. It overwrites the workspace's `line`. */
int submit_hint(struct record_workspace *workspace, const struct hint *hint);

/* Whether the supervisor may have left out a record of this process without the process having counted it. */
bool submit_left_count(void);
