runtime_sources += files('addon.c', 'program_memory.c', 'signal_state.c', 'thread.c')
