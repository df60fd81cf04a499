/* Applies the guards to the running program's calls. Their rules are in the top-level guards/ folder. */
#pragma once

#include "sandboxd/runtime/cpu/call_maker.h"

struct request;

/* Whether guard stack needs to see this call. */
bool guards_watches(enum call_id call);
/* Ends the process if guard stack finds that the caller's stack is forged. */
void guards_check_stack(const struct call *call);

/* Ends the process if guard exec allows no call from where this one was trapped. */
void guards_check_trap(uintptr_t site);

/* Records that guard exec refuses the call, and gives its result; 0 in an audit. */
long guards_refuse_code(const struct call *call, const struct request *request);

/*
 * Runs instead of the slow lane when the dispatcher is entered from no rewritten site. It ends the process, unless the
 * entry was a call through a null pointer under zpoline.
 */
void guards_stray_entry(void);
/* Ends the process for a 32-bit or x32 system call. */
_Noreturn void guards_other_abi(uintptr_t site);

/* The calls that could change the runtime's memory indirectly; see guards/self_protection.h. */
call_maker make_remote_memory, make_ioctl;
