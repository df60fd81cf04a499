/* Puts far.S's code out of any jump's reach from both ends of the program, without making the file large. */
SECTIONS {
	. = ALIGN(64K) + 160M;
	.far : { *(.far) }
	. = ALIGN(64K) + 160M;
	.beyond : { *(.beyond) }
} INSERT AFTER .bss;
