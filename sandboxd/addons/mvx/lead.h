/* The leader's side: makes a call, and records it for the followers. */
#pragma once

#include "sandboxd/addons/mvx/sharing.h"
#include "sandboxd/monitor/outcome.h"

struct outcome lead(struct member *member, struct call *call, enum sharing sharing);
/* For a thread of a leader that has no follower left, or that takes no part. `member` may be NULL. */
struct outcome lead_alone(const struct member *member, struct call *call);

/* The result of a call that has returned elsewhere: an exec in the new runtime, or a vfork in the child. */
void lead_record_success(struct member *member, long value, uint32_t child_ring);
void lead_record_counter(struct member *member, long count);
