/* A system call that does not go through the C library. */
#pragma once

__attribute__((always_inline)) static inline long inline_call(long number)
{
	__asm__ volatile("syscall" : "+a"(number) : : "rcx", "r11", "memory");
	return number;
}
