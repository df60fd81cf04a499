shared_sources += files('anchors.c', 'eh_frame.c', 'elf_file.c', 'expression.c', 'go_table.c', 'symbols.c', 'unwind.c')
