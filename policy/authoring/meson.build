hosted_sources += files(run_command('sh', '-c', 'ls *.c */*.c', check: true).stdout().split())
hosted_sources += files('convert/arch' / cpu / 'cpu_names.c')
