/*
 * The runtime's image. The launcher relocates it before it runs, so pointers can lie in read-only pages, and file
 * offsets equal addresses. The first program header points to the exports; the launcher reuses it for the settings and
 * the policy.
 */
ENTRY(_start)

PHDRS {
	exports PT_NULL;
	text    PT_LOAD FILEHDR PHDRS FLAGS(5);
	regex   PT_LOAD FLAGS(5);
	gate    PT_LOAD FLAGS(1);
	rodata  PT_LOAD FLAGS(4);
	data    PT_LOAD FLAGS(6);
	stack   PT_GNU_STACK FLAGS(6);
	unmapped PT_LOAD;
}

SECTIONS {
	. = SIZEOF_HEADERS;
	/* The code of each add-on, in the order of abi/addons.h. The launcher leaves out those that a run does not use. */
	.mvx : { *addons_mvx_*.o(.text .text.*) } :text
	.trace : { *addons_trace_*.o(.text .text.*) } :text
	.injection : { *addons_injection_*.o(.text .text.*) } :text
	.hooks : { *addons_hooks_*.o(.text .text.*) } :text
	.handlers : { *addons_handlers_*.o(.text .text.*) } :text
	.phases : { *addons_phases_*.o(.text .text.*) } :text
	.learning : { *addons_learning_*.o(.text .text.*) } :text
	.hosts : { *addons_hosts_*.o(.text .text.*) } :text
	.stats : { *addons_stats_*.o(.text .text.*) } :text

	.text : { EXCLUDE_FILE(*libpcre2*:*) *(.text .text.*) } :text

	/* Half of the image. The launcher leaves it out for a policy without regular expressions. */
	.regex ALIGN(CONSTANT(MAXPAGESIZE)) : { *libpcre2*:*(.text .text.* .rodata .rodata.*) } :regex

	.gate ALIGN(CONSTANT(MAXPAGESIZE)) : { KEEP(*(.gate)) } :gate
	ASSERT(SIZEOF(.gate) <= 4096, "the seccomp filters expect the gate to lie within one page")

	.rodata ALIGN(CONSTANT(MAXPAGESIZE)) : { *(.rodata .rodata.* .srodata .srodata.*) } :rodata
	.exports : { KEEP(*(.exports)) } :rodata :exports
	/* PCRE2's only variables are the default contexts, which every match copies and nothing writes. */
	.data.rel.ro : { *(.data.rel.ro .data.rel.ro.* .got .got.plt) *libpcre2*:*(.data .data.*) } :rodata

	.data ALIGN(CONSTANT(MAXPAGESIZE)) : {
		*(.data .data.* .sdata .sdata.*)
		*(.bss .bss.[!S]* .sbss .sbss.* COMMON)
	} :data
	.frozen ALIGN(CONSTANT(MAXPAGESIZE)) (NOLOAD) : {
		frozen_start = .;
		*(.frozen)
		. = ALIGN(CONSTANT(MAXPAGESIZE));
		frozen_end = .;
	} :data
	.bss : {
		*(.bss.SPARSE)
		. = ALIGN(CONSTANT(MAXPAGESIZE));
		runtime_end = .;
	} :data

	/* For the launcher alone, which drops this last header. */
	.rela.dyn : { *(.rela.*) } :unmapped
	.dynamic : { *(.dynamic) } :unmapped
	.dynsym : { *(.dynsym) } :unmapped
	.dynstr : { *(.dynstr) } :unmapped
	.gnu.hash : { *(.gnu.hash) } :unmapped

	/DISCARD/ : { *(.eh_frame .note.* .interp .comment .riscv.attributes) }
}
