/* detox check --floor: how much of a policy this host's kernel would enforce. */
#pragma once

#include "guards/floor/floor.h"
#include "policy/tools/compile/compiler.h"

/* As lines, or as a JSON object. Returns false, with a message, if the floor cannot be built, or a strict one would be
 * refused. */
bool print_floor(const struct compiler *compiler, enum floor_mode mode, bool json, bool expand);
