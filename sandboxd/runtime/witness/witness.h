/* Answers the evaluator's questions about a live call: who makes it, from where, and what a regular expression says. */
#pragma once

#include "policy/core/eval/eval.h"
#include "sandboxd/runtime/cpu/call_maker.h"

struct live_witness {
	struct witness witness;
	const struct call *call;
};

/* The witness, with what the add-ons add to it. False, with a refusal, if one of them decides the call itself. */
bool witness_of(const struct call *call, const struct request *request, struct live_witness *live,
                struct verdict *refusal);

/* Records nothing: monitor_enforce() does that once the verdict is final. */
struct verdict witness_judge(const struct call *call, const struct request *request);
