/*
 * Counts and prints the hints of the whole sandbox. Build tools capture their children's output, so the supervisor
 * holds the launcher's stderr. It lets go when the launched process ends, so that a reader sees the end as natively.
 */
#pragma once

#include "sandboxd/supervisor/caller.h"

#define HINT_DESCRIPTORS 2

/* In the launcher: opens the descriptors that the supervisor must keep, or sets them to -1. They close on exec. */
void hints_open(const struct settings *settings, int kept[HINT_DESCRIPTORS]);

/* In the supervisor, before the first request. */
void hints_start(void);

void serve_hint(struct caller *caller);
