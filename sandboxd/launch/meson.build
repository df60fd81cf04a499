# detox carries the runtime within it, so it is one file to install and no other can be put in its place.
stripped_runtime = custom_target('runtime.bin', input: runtime, output: 'runtime.bin',
  command: [find_program('objcopy'), '--strip-all', '@INPUT@', '@OUTPUT@'])
embedded_runtime = custom_target('embedded.o', input: ['embedded.S', stripped_runtime], output: 'embedded.o',
  command: [cc.cmd_array(), '-c', '-DRUNTIME_FILE="@INPUT1@"', '@INPUT0@', '-o', '@OUTPUT@'])

launch_sources = [files(
  'confine.c', 'handler_memory.c', 'process_tree.c', 'launch.c', 'log_target.c', 'program.c', 'runtime_image.c', 'large_stack.c'), embedded_runtime]
launch_sources += files('environment.c', 'lifeline.c', 'private_folders.c', 'remove_tree.c')
launch_sources += files('strict_floor.c')
launch_sources += files('full_floor.c')
launch_sources += files('log_exposure.c')
launch_sources += files('host_names.c', 'watcher.c')
launch_sources += files('early_search.c')
launch_sources += files('cache_file.c')
