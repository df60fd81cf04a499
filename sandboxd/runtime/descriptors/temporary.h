/*
 * Temporary descriptors, such as pins, take the lowest free numbers of the program's table while a call is judged.
 *
 * The program believes those numbers free. So another thread could dup2 onto one or close it, and change the file that
 * was judged, or fork and leak a copy. Such a call therefore first claims the table: it waits until no thread holds a
 * temporary descriptor, and keeps new ones from being opened.
 */
#pragma once

#include "sandboxd/runtime/cpu/call_maker.h"

/* Before opening a temporary descriptor. It waits for another thread's claim to end. */
void temporaries_begin(void);
/* Once all are closed. It does nothing if none was opened. */
void temporaries_end(void);

/*
 * Around a call that may block, which must not hold up a claim. `pin` is NULL, or the one temporary descriptor that
 * stays open. It becomes -1 if a claim closes it.
 */
void temporaries_before_blocking(const int *pin);
void temporaries_after_blocking(int *pin);

/* Claims the table, and closes the pins of blocked threads in this range. */
void table_claim(uint32_t first, uint32_t last);
/* An empty range, for a claim that closes no pin. */
#define NO_NUMBERS 1, 0
void table_release(void);
/* In the child of a fork that claimed the table. */
void table_release_in_child(bool has_own_table);

call_maker make_close;
