/* The condition on which a strict floor starts: the kernel holds every refusal of files and of the network. */
#pragma once

#include "guards/floor/landlock.h"

/* Unless that is so, names each rule that stands in the way and exits. The filter must have been written. */
void demand_whole_floor(struct floor *floor, struct landlock *landlock, const struct policy_image *policy);
