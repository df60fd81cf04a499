subdir('abi')
subdir('executable')
subdir('monitor')
subdir('supervisor')
subdir('resolver')
subdir('records')
hosted_sources += files('launch/runtime_calls.c')

hosted = static_library('hosted', shared_sources, hosted_sources, generated_headers,
  c_args: strict, include_directories: includes, dependencies: hosted_dependencies)
# Linked whole, so that a symbol defined twice is an error. From an archive the linker would take the first in silence.
hosted_dependency = declare_dependency(link_whole: hosted, sources: generated_headers,
  include_directories: includes, dependencies: hosted_dependencies)

subdir('addons')
subdir('runtime')
subdir('launch')
subdir('trace_reader')
subdir('mvx')
subdir('cli')
