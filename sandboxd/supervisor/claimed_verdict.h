/* Which verdict a record may show: the one that the policy gives its call, whatever the process claims. */
#pragma once

#include "sandboxd/abi/record_claim.h"
#include "sandboxd/records/record.h"
#include "sandboxd/supervisor/caller.h"

struct hearing {
	struct caller *caller;
	struct record_claim claim;
	struct record_workspace *workspace;

	/* hear_claim() fills these. */
	struct call call;
	struct verdict verdict;
	const struct request *judged; /* in the workspace; NULL if the verdict needed none */
};

/* Reads the caller's call and judges it. False if it has no verdict that is recorded. */
MUST_CHECK bool hear_claim(struct hearing *hearing);
