/*
 * A copy of the Landlock rulesets that a program has put on itself. A ruleset cannot be read, and it can be widened
 * after it was enforced. So the copy is a thread that enforced it at the same time, and that starts a thread for each
 * request of its holders.
 */
#pragma once

#include "base/common.h"

struct domain;

/* A domain with one more ruleset than `outer`, which may be NULL. NULL on failure. */
struct domain *domain_nest(struct domain *outer, int ruleset);
/* These take NULL too. */
void domain_hold(struct domain *domain);
void domain_release(struct domain *domain);

/* Calls `body` within the domain, and waits for it. With NULL it is a plain call. False if no thread could start. */
MUST_CHECK bool domain_run(struct domain *domain, void (*body)(void *), void *argument);
