/* Calls that are judged on their arguments: copy, judge the copy, and make the call so that it reaches what was judged.
 */
#pragma once

#include "policy/eval/eval.h"
#include "sandboxd/runtime/call.h"

/* Whether the call comes here even if the policy allows it outright: it could name /proc/self/exe, or change how paths
 * are resolved. */
bool mediate_always(enum call_id call);

/* Takes a call whose plan is not settled, or that mediate_always() asks for, to its result. Not for exec. */
long mediate(struct call *call, const struct plan *plan);

/*
 * For exec: resolves request->paths[0], judges the request if `judged`, and pins that very file. Returns true with an
 * O_PATH descriptor in *result, or false with the call's result there: the kernel's errno, or the verdict's.
 */
bool mediate_exec(struct call *call, struct request *request, bool judged, long *result);

/* The resolved path of an open file, and its length; or a negative errno. */
long mediate_path_of(int fd, char path[PATH_MAX]);

/* What must survive an exec. The state is at most PATH_MAX bytes; mediate_start() gets none in a new sandbox. */
size_t mediate_state(const void **state);
void mediate_start(const void *state, size_t size);
