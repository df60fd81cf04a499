/*
 * Temporary descriptors, such as pins, take the lowest free numbers of the program's own table while a call is judged.
 * To the program those numbers are free, so another thread may dup2 onto one, close it, or fork a copy of it. Such a
 * call first claims the table: it waits until no thread holds a temporary descriptor, and keeps new ones from opening.
 */
#pragma once

#include "sandboxd/runtime/cpu/call_maker.h"

/* Before opening one. It waits for another thread's claim. */
void temporaries_begin(void);
/* Once all are closed. It does nothing if none was opened. */
void temporaries_end(void);

/* Around a call that may block. `pin` is NULL, or the only one that stays open; it becomes -1 if a claim takes it. */
void temporaries_before_blocking(const int *pin);
void temporaries_after_blocking(int *pin);

/* Claims the table, and closes the pins of blocked threads in this range. */
void table_claim(uint32_t first, uint32_t last);
#define NO_NUMBERS 1, 0
void table_release(void);
/* In the child of a fork that claimed the table. */
void table_release_in_child(bool has_own_table);

call_maker make_close;
