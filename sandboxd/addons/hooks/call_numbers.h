/* The call numbers by which hooks enter the slow lane. No kernel has them. The assembly reads this file too. */
#pragma once

#define HOOK_FIRST_NUMBER 0xde80000 /* plus the index of the hook point */
#define HOOK_POINT_LIMIT 4096

/* A function has returned, and a handler waits for it. */
#define HOOK_RETURNED_NUMBER (HOOK_FIRST_NUMBER + HOOK_POINT_LIMIT)
