/* What the text of a delegated call's path says of its verdict. Neither function lets a call be made. */
#pragma once

#include "sandboxd/monitor/call.h"
#include "sandboxd/monitor/outcome.h"

/* A guess that the verdict is not `allow`. It only chooses whom to ask first. */
bool text_suggests_objection(const struct call *call);

/* As monitor_judge(), for a path that the kernel has found missing; or OUTCOME_RESOLVE if it may hold a link. */
struct outcome text_judge_missing(const struct call *call);
