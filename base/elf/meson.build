shared_sources += files('function_bounds.c', 'eh_frame.c', 'elf_file.c', 'dwarf_expression.c', 'go_table.c', 'symbols.c', 'unwind.c')
