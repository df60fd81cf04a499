/* What stubs.S and cpu_hooks.c agree on. */
#pragma once

#include "sandboxd/addons/hooks/call_numbers.h"

#define BORROWED_SIZE 24 /* rax, rcx and r11 */
