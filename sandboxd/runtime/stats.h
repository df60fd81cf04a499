/* --stats: what the launched process has done, through all its threads and execs. */
#pragma once

#include "sandboxd/exec/handover.h"

struct thread;

void stats_start(const struct stats *before_exec);
void stats_add_sites(size_t found, size_t patched);

/* Takes over the counts of a thread that ends. */
void stats_keep(struct thread *thread);

struct stats stats_total(void);
void stats_print(void);
