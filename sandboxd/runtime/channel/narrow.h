/*
 * Tells the supervisor what the program has given up, where the kernel would not show that: a root, a Landlock ruleset,
 * namespaces. The process exchanges its token for a narrower one, and so cannot take that back later.
 */
#pragma once

#include "sandboxd/runtime/cpu/call_maker.h"

/* Whether narrow_after() must see this call. */
bool narrow_watches(enum call_id call);
/* After a call that has succeeded. */
void narrow_after(const struct call *call);
/* In a new child, with the flags of its clone. */
void narrow_in_child(uint64_t flags);

/* Once these triggers of `until` have fired. */
void narrow_for_triggers(unsigned triggers);
