cli_sources = files(run_command('sh', '-c', 'ls *.c', check: true).stdout().split())
detox = executable('detox', cli_sources, launch_sources, trace_sources, c_args: strict, dependencies: hosted_dependency, install: true)
