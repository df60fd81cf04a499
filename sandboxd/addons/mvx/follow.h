/* A follower's side: checks a call against the leader's record, and answers it from there. */
#pragma once

#include "sandboxd/addons/mvx/sharing.h"
#include "sandboxd/monitor/outcome.h"

/* The outcome is a restart if this version has become the leader meanwhile. */
struct outcome follow(struct member *member, struct call *call, enum sharing sharing);
/* Leaves `count` as it is if the leader has not read the cycle counter at this point. */
void follow_counter(struct member *member, long *count);
