/* Applies the guards of guards/ to live calls. */
#pragma once

#include "sandboxd/runtime/cpu/call_maker.h"

struct request;

/* Whether guard stack needs to see this call. */
bool guards_watches(enum call_id call);
/* Ends the process if guard stack finds fault with the caller. */
void guards_check_stack(const struct call *call);

/* Ends the process if guard exec allows no call from where this one was trapped. */
void guards_check_trap(uintptr_t site);

/* Records that guard exec refuses the call, and gives its result; 0 in an audit. */
long guards_refuse_code(const struct call *call, const struct request *request);

/* The slow lane for an entry from no rewritten site. It ends the process. */
void guards_stray_entry(void);
/* A call by another ABI. */
_Noreturn void guards_other_abi(uintptr_t site);

/* The calls that guards/self_protection.h names. */
call_maker make_remote_memory, make_ioctl;
