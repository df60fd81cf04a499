shared_sources += files('arena.c', 'text.c')
runtime_sources += files('string.c')
hosted_sources += files('arch' / cpu / 'raw_call.S')
subdir('elf')
