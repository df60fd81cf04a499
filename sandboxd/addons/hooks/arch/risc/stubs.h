/* What each CPU's stubs.S and the C code agree on. */
#pragma once

#include "sandboxd/addons/hooks/call_numbers.h"

/* A hook's trampoline pushes the two registers that the lanes take, and then that of the call's number. */
#define PUSHED_SIZE 32
