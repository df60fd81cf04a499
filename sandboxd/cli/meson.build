cli_sources = files(
  'check.c', 'check_floor.c', 'check_marks.c', 'convert.c', 'diff.c', 'doctor.c', 'explain.c', 'floor_model.c',
  'learn.c', 'log_collector.c', 'main.c', 'mvx.c', 'output.c', 'policy_command.c', 'policy_file.c', 'print_policy.c', 'replay.c',
  'run.c', 'scan.c', 'suggest.c', 'test.c', 'trace.c')
detox = executable('detox', cli_sources, launch_sources, trace_sources, mvx_sources,
  c_args: strict, dependencies: hosted_dependency, install: true)
