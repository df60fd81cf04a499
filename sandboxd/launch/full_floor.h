/* The steps that a launch takes only under the full floor. */
#pragma once

#include "sandboxd/executable/executable.h"
#include "sandboxd/launch/launch.h"
#include "sandboxd/supervisor/supervisor.h"

/* Opens the site cache. Call it before the policy has changed the environment. */
void full_floor_open_cache(struct settings *settings);

/* First: opens the channel, whose number the filter names, and the token. */
void full_floor_open(const struct launch *launch, struct settings *settings, int descriptors[DESCRIPTOR_COUNT]);

/* Builds the sandbox's own Landlock ruleset, and tells the runtime which calls are delegated. */
void full_floor_prepare(struct floor *floor, struct settings *settings, const struct executable *executable);

/* The directory in which the supervisor opens the log again after a rotation, or -1. */
int full_floor_log_directory(void);

/* Last, with the ruleset of FLOOR_ON in force: starts the supervisor, which takes the log, and narrows the launcher. */
void full_floor_enter(int log);
