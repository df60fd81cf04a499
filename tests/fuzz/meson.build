# Every C file here is a target. ./dev fuzz has the list made again when it finds a new one.
foreach source : run_command('find', meson.current_source_dir(), '-name', '*.c', check: true).stdout().strip().split('\n')
  executable(import('fs').stem(source), source, link_args: '-fsanitize=fuzzer', dependencies: [hosted_dependency, zydis])
endforeach
