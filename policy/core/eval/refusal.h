/* Which verdicts an audit lets pass: those that keep a program from something, but not those that steer it. */
#pragma once

#include "policy/core/eval/image.h"

#include <errno.h>

static inline bool verdict_is_unlisted(struct verdict verdict)
{
	return verdict.rule == 0 || verdict.reason == REASON_UNLISTED;
}

/*
 * A `return`, a missing file's ENOENT, or a rule's errno other than EACCES, EPERM and EROFS is meant to send the
 * program another way. An audit must show what the program then does, so it keeps those verdicts.
 */
static inline bool verdict_is_refusal(struct verdict verdict)
{
	if (verdict.action != ACTION_ERRNO && verdict.action != ACTION_RETURN)
		return verdict.action == ACTION_DENY;
	if (verdict.reason == REASON_MISSING || verdict.reason == REASON_EXISTS ||
	    verdict.reason == REASON_UNKNOWN_CALL)
		return false;
	if (verdict_is_unlisted(verdict) || verdict.reason == REASON_NEW_NAME)
		return true;
	return verdict.action == ACTION_ERRNO &&
	       (verdict.result == -EACCES || verdict.result == -EPERM || verdict.result == -EROFS);
}

/* A layer's verdict, with its rule numbered among those of all the layers. */
static inline struct verdict verdict_in_stack(const struct policy_image *layer, struct verdict verdict)
{
	if (layer->first_rule && !verdict.rule && verdict_is_refusal(verdict))
		verdict.reason = REASON_UNLISTED;
	verdict.rule += layer->first_rule;
	return verdict;
}
