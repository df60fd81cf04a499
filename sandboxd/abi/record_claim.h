/*
 * How the runtime asks the supervisor for a record or a message. Neither request carries text to be written as it is.
 *
 * REQUEST_RECORD holds a call with its PART_MEMORY, its descriptors and its witness's answers, and a PART_REPORT for
 * each key below but the last. Its result is 0 or a negative errno. REQUEST_MESSAGE holds only the last.
 */
#pragma once

#include "base/common.h"

#include <errno.h>

enum report_key {
	REPORT_CLAIM, /* a struct record_claim; the others are strings with their NUL */
	REPORT_SITE,
	REPORT_CALLER,
	REPORT_HOOKED, /* the name of a hooked function, or "rdtsc"; missing for a system call */
	REPORT_MESSAGE,
};

/* What the process says of a record. Its flags are whole bytes, since any value may arrive. */
struct record_claim {
	int64_t number; /* of the system call */
	int64_t result; /* these four are the verdict */
	uint32_t rule;
	uint8_t action, reason;
	uint8_t is_argv_cut;
	uint8_t is_for_syslog; /* as a message, and not as a record of the log */
	uint32_t dropped, lost;
};

/* The result if the policy gives the call no verdict that is recorded. */
#define RECORD_UNFOUNDED (-EBADMSG)
/* The result if the supervisor has left the record out. If it was for the log, the supervisor keeps its counts. */
#define RECORD_FLOODED (-ETOOMANYREFS)
