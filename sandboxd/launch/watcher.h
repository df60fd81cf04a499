/* For a process that stays outside while its children run sandboxed, and shares memory with them: a trace's or mvx's.
 */
#pragma once

#include "base/common.h"

/* Moves a descriptor above 2. If a standard descriptor was closed, one of ours could otherwise be taken for it. */
int above_standard(int fd, int command);

/* A sparse memfd that is as large as can be, and at least `least` bytes. Exits if there can be none. */
int watcher_make_file(const char *name, uint64_t least, uint64_t *size);
/* Makes the word a robust futex. However this process ends, the kernel marks it with FUTEX_OWNER_DIED. */
void watcher_announce(uint32_t *word);
/* Whoever is at the other end of the program's pipes must see them close when the program closes them. Keeps stderr. */
void watcher_close_all_but(int first, int second);
/* Dies by the program's signal, or returns the status that a shell would give for it. */
int watcher_die_by(int number);
