runtime_sources += files('assume.c', 'decide.c', 'exec.c', 'files.c', 'forms.c', 'landlock_notice.c', 'mediate.c', 'open.c', 'pins.c', 'process_memory.c', 'roots.c', 'sockets.c')
