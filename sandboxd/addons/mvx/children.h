/* Threads, processes and execs. Each version makes its own, and its program sees the leader's IDs for them. */
#pragma once

#include "sandboxd/addons/mvx/member.h"

bool spawn_can_be_shared(const struct call *call);
/* In the leader, around the call. */
void spawn_prepare(struct member *member, const struct call *call);
void spawn_end(struct member *member, long result);
/* In a follower: makes the twin of the leader's child. */
void spawn_follow(struct member *member, const struct call *call, int32_t shown_tid, uint32_t ring);
/* A follower's program only hears how the leader's children have ended, so the runtime waits for its true ones. */
void children_reap(void);

/* For the add-on's members of the same names. */
bool children_fork(struct thread *child, uint64_t flags);
void children_forked(bool in_child, uint64_t flags);
void children_release(struct thread *thread);
size_t children_exec(void *state);
void children_resume(const void *state, size_t size);
/* Seats the first thread of a program. */
void children_start(void);
