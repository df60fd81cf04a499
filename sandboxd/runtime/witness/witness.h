/* Answers the evaluator's questions about a live call: who makes it, from where, and what a regular expression says. */
#pragma once

#include "policy/core/eval/eval.h"
#include "sandboxd/runtime/cpu/call_maker.h"

struct live_witness {
	struct witness witness;
	const struct call *call;
	struct witness asked; /* while its answers are noted for the supervisor: the one that gives them */
};

/* Fills in the witness, with what the add-ons add to it. False, with *refusal set, if an add-on refuses the call. */
bool witness_of(const struct call *call, const struct request *request, struct live_witness *live,
                struct verdict *refusal);

/* Judges the call. It writes no record: monitor_enforce() does that once the verdict is final. */
struct verdict witness_judge(const struct call *call, const struct request *request);
