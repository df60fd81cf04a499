/*
 * Temporary descriptors, such as pins, take the lowest free numbers of the program's table while a call is judged.
 *
 * The program believes those numbers free. So another thread could dup2 onto one or close it, and change the file that
 * was judged, or fork and leak a copy. Such a call therefore first claims the table: it waits until no thread holds a
 * temporary descriptor, and keeps new ones from being opened.
 */
#pragma once

#include "sandboxd/runtime/cpu/call_maker.h"

struct thread;

/* Before opening a temporary descriptor. It waits for another thread's claim to end. */
void temporaries_begin(void);
/* Once all are closed. It does nothing if none was opened. */
void temporaries_end(void);
/* The same with no more to it, for any thread: a vfork child that has executed a program never got to the end. */
void temporaries_let_go(struct thread *thread);

/* Around the use of temporary descriptors that are sockets, which a close cannot tell from the program's own. */
void temporary_sockets_begin(void);
void temporary_sockets_end(void);

/* Around a call that may block, which must not hold up a claim. Its `pin` stays open, unless a claim closes it. */
void temporaries_before_blocking(const struct call *call);
void temporaries_after_blocking(const struct call *call);

/* Whether another thread has the same table. If not, there is nothing to claim. */
bool table_is_shared(void);

/* Claims the table, and closes the pins of blocked threads in this range. */
void table_claim(uint32_t first, uint32_t last);
/* An empty range, for a claim that closes no pin. */
#define NO_NUMBERS 1, 0
void table_release(void);
/* Claims the table until temporaries_end(), for a thread that will open temporary descriptors meanwhile. */
void table_claim_for_self(void);
/*
 * Claims a full table until temporaries_end(). Meanwhile other threads' calls that open a descriptor wait too, or they
 * would take the room that is made for the pins. To hold those back, every later call of the table takes the slow lane.
 */
void table_claim_room(void);
/* Under a claim: whether this is the pin of a blocked call, the one kind that is still open. */
bool is_blocked_pin(int fd);
/* In the child of a fork that claimed the table. */
void table_release_in_child(bool has_own_table);

call_maker make_close;
