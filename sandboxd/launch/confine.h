/*
 * Sets up the floor for a launch: the seccomp filter, Landlock, the user and the capabilities. Any failure ends the
 * launch, with a message.
 */
#pragma once

#include "sandboxd/executable/executable.h"
#include "sandboxd/launch/launch.h"

/* Landlock's: one for each layer of the policy that needs one. */
struct rulesets {
	unsigned count;
	int descriptors[LAYER_LIMIT];
};

/* Fills in the settings' filters, for the runtime to install. */
struct rulesets confine_prepare(const struct launch *launch, struct settings *settings, const struct gate *gate,
                                const struct executable *executable);

/* Changes the user, and gives up capabilities and what the rulesets leave out. Every file must be open by now. */
void confine_enter(const struct launch *launch, const struct settings *settings, const struct rulesets *rulesets,
                   const struct executable *executable);
