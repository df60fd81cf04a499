/* Binds a unix socket to a path. No call does that on a pin, since the socket keeps the path's text as its name. */
#pragma once

#include "sandboxd/supervisor/caller.h"

/* `directory` is the pin of the directory that was judged. Only for a process of its own, which it confines. */
long bind_in(const struct caller *caller, int directory, const uint64_t arguments[CALL_ARGUMENTS]);
