/*
 * What the runtime needs of the floor: the calls that it makes itself, and the forms in which it makes the program's.
 * Code that skips the monitor gets all of these too, so each is as narrow as its arguments allow, and is granted only
 * to a sandbox that can need it.
 */
#pragma once

#include "guards/floor/floor.h"
#include "sandboxd/abi/settings.h"

/* The floor of settings->policy, with the runtime's needs granted. NULL if there is no memory. */
struct floor *floor_for_runtime(const struct settings *settings, enum floor_mode mode);

/* How many instructions the floor's filter may have. The runtime needs the rest of the kernel's limit. */
size_t filter_room(const struct policy_image *policy);

/* Turns that floor into the one that holds once these triggers have fired. False if there is no memory. */
MUST_CHECK bool floor_narrow_for_runtime(struct floor *floor, const struct settings *settings, enum floor_mode mode,
                                         unsigned triggers);
