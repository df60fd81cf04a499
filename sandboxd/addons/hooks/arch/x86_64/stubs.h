/* What stubs.S and cpu_hooks.c agree on. */
#pragma once

#define BORROWED_SIZE 24 /* rax, rcx and r11 */
#define RETURNED_NUMBER 0xde81000
