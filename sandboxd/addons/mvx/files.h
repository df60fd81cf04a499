/* A follower holds none of the leader's descriptors, so it finds a mapped file and the working directory by name. */
#pragma once

#include "sandboxd/addons/mvx/member.h"

/* In the leader, after a call that has succeeded: adds the name to its result, if the call needs one. */
void files_record(struct member *member, const struct call *call);
/* In a follower, at the same point. The first gives the mapping's address. */
long files_map(struct member *member, const struct call *call);
void files_follow_directory(struct member *member, const struct call *call);
