/*
 * How a follower takes over from a leader that crashes; enum succession has the steps. The leader hands its descriptors
 * over only then. So until then no follower keeps a connection open, or a closed descriptor in an epoll set.
 */
#pragma once

#include "sandboxd/addons/mvx/member.h"

/* For the add-on's `die`, in any version. */
void succession_crash(const siginfo_t *info);

/* In the leader: notes whether this thread is in its handler for a crash, from which it may yet return. */
void succession_note_dying(const struct member *member, bool is_dying);
bool succession_has_dying_thread(void);

/* In the leader: whether one of its threads has crashed. */
bool succession_is_near(void);
/* If so, stops this thread for good. It has set `is_in_call`. */
void succession_heed(struct member *member);

/* In a follower that waits: takes over, if this version has been chosen. */
void succession_consider(struct member *member);
/*
 * For a follower that differs from the leader's call at this position. If that may be among the last words of a leader
 * that crashes, it waits a little. True if the leader has changed, and this thread is then past those words.
 */
bool succession_hold(struct member *member, uint32_t position);
