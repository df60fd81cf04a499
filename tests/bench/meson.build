executable('measure', 'measure.c', 'operations.c', 'mechanisms.c', 'arch' / cpu / 'user_dispatch.c',
  c_args: strict, include_directories: includes, dependencies: dependency('threads'))
