/*
 * Functions for test_rewrite.c to patch. They use no stack, and can be entered at any instruction. Each comes with the
 * routes that its sites should get, a letter each: Unproven, No room, Restorer, Jump, Hop, Partial.
 */
#pragma once

#include <stdint.h>

struct sample {
	const char *name;
	const char *routes;
	const uint8_t *start;
	const uint8_t *data; /* from here on there are no instructions */
	const uint8_t *end;
};

extern const struct sample __start_samples[], __stop_samples[];

#define SAMPLE_AFTER(lead, name, routes, code, data)                                                                   \
	__asm__(".pushsection .text; .balign 64;" lead "; 90: .cfi_startproc;" code "; 91:" data "; .cfi_endproc; 92:" \
	        ".cfi_startproc; ret; .cfi_endproc;"                                                                   \
	        ".section .rodata; 93: .asciz \"" #name "\"; 94: .asciz \"" routes "\";"                               \
	        ".section samples, \"aw\"; .balign 8; .quad 93b, 94b, 90b, 91b, 92b; .popsection")
#define SAMPLE(name, routes, code) SAMPLE_AFTER("", name, routes, code, "")
#define SAMPLE_WITH_DATA(name, routes, code, data) SAMPLE_AFTER("", name, routes, code, data)
/* The page ends `room` bytes into the function. */
#define SAMPLE_AT_PAGE_END(room, name, routes, code)                                                                   \
	SAMPLE_AFTER(".balign 4096; .skip 4096 - " #room, name, routes, code, "")

#define NOP_8 ".byte 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0"
#define LOOKS_LIKE_CODE ".byte 0xb8, 110, 0, 0, 0, 0x0f, 0x05, 0xc3"

SAMPLE(number, "J", "mov $110, %eax; syscall; ret");
SAMPLE(wide_number, "J", "mov $111, %rax; syscall; ret");
SAMPLE(number_further_up, "J", "mov $110, %eax; xor %edi, %edi; inc %rsi; syscall; ret");
SAMPLE(number_after_others, "JJ", "mov $39, %eax; syscall; mov $110, %eax; syscall; ret");
SAMPLE_WITH_DATA(relative_operand, "J", "cmpb $7, 1f(%rip); syscall; ret", "1: .byte 7");
SAMPLE_WITH_DATA(like_read, "J", "cmpb $0, 2f(%rip); je 1f; xor %eax, %eax; syscall; ret; 1: inc %rdx; ret",
                 "2: .byte 1");
SAMPLE(branch_taken, "J", "cmp $1000, %edi; jne 1f; syscall; ret; 1: inc %rdx; ret");
SAMPLE(long_branch_is_host, "J", "{disp32} jz 1f; syscall; 1: ret");
SAMPLE(hop_into_reached_nop, "H", "xor %eax, %eax; syscall;" NOP_8 "; inc %rdx; ret");
SAMPLE(hop_into_padding, "H", "syscall; inc %rdx; inc %edx; ret;" NOP_8);
SAMPLE(hop_into_evicted, "H", "syscall; movabs $0x1122334455667788, %rdx; ret");
SAMPLE_WITH_DATA(evicted_relative_operand, "H", "syscall; cmpl $0x11223344, 1f(%rip); ret", "1: .long 0x11223344");
SAMPLE(hop_backwards, "H", "jmp 1f; 2: movabs $1 << 40, %rdx; ret; 1: syscall; jmp 2b");
SAMPLE_WITH_DATA(hop_into_fill, "H", "syscall; ret", ".balign 16, 0xcc");
SAMPLE(branch_to_site, "H", "test %edi, %edi; jz 1f; mov $110, %eax; 1: syscall;" NOP_8 "; ret");
SAMPLE(branch_to_site_without_room, "P", "test %edi, %edi; jz 1f; mov $110, %eax; 1: syscall; ret");
SAMPLE(one_host_for_two, "HN", "syscall; syscall;" NOP_8 "; ret");
SAMPLE(no_room, "NN", "syscall; syscall; ret");
SAMPLE(host_out_of_reach, "N", "syscall; .rept 63; inc %edx; .endr;" NOP_8 "; ret");
SAMPLE(branch_into_host, "N", "jz 1f + 1; 1: mov $0x90909090, %edx; syscall; ret");
SAMPLE(unmovable, "N", "mov $0, %ecx; jrcxz 1f; syscall; 1: ret");
SAMPLE(restorers, "RR", "mov $15, %rax; syscall; mov $15, %eax; syscall; ret");
SAMPLE(inside_an_immediate, "", "mov $110, %eax; mov $0x050f050f, %edx; ret");
SAMPLE(after_a_long_way, "J", ".rept 20; mov $0x050f, %edx; .endr; mov %edi, %eax; syscall; ret");
SAMPLE_AFTER(".fill 64, 1, 0x06", after_bytes_that_are_no_code, "J", "mov $1, %edx; syscall; ret", "");
SAMPLE_AFTER(".fill 61, 1, 0x90; .byte 0x48, 0xb8, 0", after_a_table, "J", "mov $110, %eax; syscall; ret", "");
SAMPLE_WITH_DATA(after_a_jump_over_data, "N", "", ".fill 60, 1, 0x90; jmp 1f; .byte 0xe8; 1: syscall; ret");
SAMPLE_WITH_DATA(table_after_return, "JU", "mov $110, %eax; syscall; ret", LOOKS_LIKE_CODE);
SAMPLE_WITH_DATA(table_after_exit, "NU", "", "lea 1f(%rip), %rsi; jrcxz 2f; 2: syscall; 1:" LOOKS_LIKE_CODE);
SAMPLE_WITH_DATA(table_called_over, "U", "", "call 1f;" LOOKS_LIKE_CODE "; 1: pop %rsi; ret");
SAMPLE_WITH_DATA(table_that_is_no_code, "", "ret", LOOKS_LIKE_CODE ", 0x06");
SAMPLE_AT_PAGE_END(3, host_across_pages, "N", "mov $110, %eax; syscall; ret");
SAMPLE_AT_PAGE_END(5, site_in_next_page, "N", "mov $110, %eax; syscall; ret");
SAMPLE_AT_PAGE_END(6, site_across_pages, "J", "mov $110, %eax; syscall; ret");
SAMPLE_AT_PAGE_END(2, hop_across_pages, "N", "syscall;" NOP_8 "; ret");
