/*
 * Sets up the floor for a launch: the seccomp filter, Landlock, the user and the capabilities. Any failure ends the
 * launch, with a message.
 */
#pragma once

#include "sandboxd/executable/executable.h"
#include "sandboxd/launch/launch.h"

/*
 * Fills in settings->filter for the first runtime to install. Returns a Landlock ruleset for confine_enter(), or -1 if
 * there is none.
 */
int confine_prepare(const struct launch *launch, struct settings *settings, const struct gate *gate,
                    const struct executable *executable);

/* Changes the user, and gives up capabilities and what the ruleset leaves out. Every file must be open by now. */
void confine_enter(const struct launch *launch, const struct settings *settings, int ruleset,
                   const struct executable *executable);
