/* Tells a refusal, which keeps a program from what it wanted, from an answer that a policy gives it on purpose. */
#pragma once

#include "policy/core/eval/image.h"

#include <errno.h>

/*
 * An answer is a `return`, a probe's ENOENT, or a rule's errno that does not say "you may not". Programs are meant to
 * carry on from those, by a way that they would not take otherwise, so an audit must let them stand.
 */
static inline bool verdict_is_refusal(struct verdict verdict)
{
	if (verdict.action != ACTION_ERRNO && verdict.action != ACTION_RETURN)
		return verdict.action == ACTION_DENY;
	if (verdict.reason == REASON_MISSING || verdict.reason == REASON_EXISTS ||
	    verdict.reason == REASON_UNKNOWN_CALL)
		return false;
	if (verdict.rule == 0 || verdict.reason == REASON_NEW_NAME)
		return true;
	return verdict.action == ACTION_ERRNO &&
	       (verdict.result == -EACCES || verdict.result == -EPERM || verdict.result == -EROFS);
}
