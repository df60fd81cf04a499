/*
 * Accounts for the records that could not be written. The count belongs to the whole run, because the process that
 * lost them may be unable to write anywhere, or be killed: whichever process writes next carries it.
 */
#pragma once

#include "sandboxd/runtime/cpu/call_maker.h"

void losses_add(uint32_t count);
/* Returns the count and resets it. A caller that then cannot write it adds it again. */
uint32_t losses_take(void);
bool losses_are_pending(void);

/* Says, once in each process, that its records are being lost. `error` is a negative errno. */
void losses_announce(int error);
/*
 * Whether this process should report the count in a message when it exits or executes: it has lost records, or is the
 * launched process.
 */
bool losses_concern_this_process(void);

/* Whether calls of this kind can make the log unwritable. */
bool losses_can_follow(enum call_id call);
/* Whether the call sets an RLIMIT_FSIZE that the log has reached, or soon will. If so, it fills `limit`. */
bool losses_will_follow(const struct call *call, uint64_t *limit);
