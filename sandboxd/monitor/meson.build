shared_sources += files('clean_paths.c', 'enforce.c', 'exec.c', 'file_calls.c', 'monitor.c', 'open.c', 'pins.c',
  'process_memory.c', 'sockets.c')
