/*
 * A signal must reach every version at the same call. So the leader lets one through only while it makes a shared
 * call, and stashes one that comes between two calls until the next. A follower ignores what it is sent, and raises
 * what the leader has recorded. The signals of a crash are each version's own.
 */
#pragma once

#include "sandboxd/addons/mvx/member.h"

/* For the add-on's `take_signal`. */
bool signals_take(struct member *member, const siginfo_t *info, struct context *context);

/* In the leader. Makes the oldest stashed signal due, and returns whether one is. */
bool signals_unstash(struct member *member);
/* Whether a signal is due that the followers must get too. */
bool signal_is_due(void);
void signals_record_due(struct member *member);
/* Whether the call would have failed with EINTR, had the due signal come just after it had started. */
bool signal_interrupts(const struct call *call);
/* Makes another thread of this process leave the call that it is in. */
void signals_interrupt(const struct member *other);

/* In a follower, whose next event is a signal: makes it due. */
void signals_replay(struct member *member);
