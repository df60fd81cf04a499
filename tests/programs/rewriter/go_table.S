/* The least program whose only list of functions is a table in the format of Go 1.20. It has two sites. */
	.text
	.globl _start
_start:
	sub $24, %rsp
	mov $39, %eax
	syscall
	jmp second
second:
	mov $60, %eax
	xor %edi, %edi
	syscall
	hlt
end:

	.section .gopclntab, "a"
header:
	.long 0xfffffff1
	.byte 0, 0, 1, 8
	.quad 2, 0, _start
	.quad names - header, 0, 0, values - header, functions - header
names:
	.asciz "main.first"
second_name:
	.asciz "main.second"
values:
	.byte 0
	.byte 2, 4, 48, 9, 0
	.balign 8
functions:
	.long 0, first_record - functions
	.long second - _start, second_record - functions
	.long end - _start, 0
first_record:
	.long 0, 0, 0, 0, 1
	.fill 24
second_record:
	.long second - _start, second_name - names, 0, 0, 0
	.fill 24

	.section .note.GNU-stack, "", @progbits
