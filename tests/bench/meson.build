executable('measure', 'measure.c', 'operations.c', 'mechanisms.c', 'arch' / cpu / 'user_dispatch.c',
  c_args: strict, include_directories: includes, dependencies: dependency('threads'))

executable('launcher', 'launcher.c', c_args: strict, link_args: '-static', include_directories: includes,
  override_options: ['b_sanitize=none', 'b_coverage=false'])

if cpu == 'x86_64'
  foreach functions : ['10', '1000', '10000']
    shared_module('library' + functions, 'arch/x86_64/library.S', c_args: '-DFUNCTIONS=' + functions, name_prefix: '')
  endforeach
endif

foreach name, flags : {'plain': [], 'lean': cc.get_supported_arguments('-mgeneral-regs-only')}
  shared_module(name, 'handler.c', name_prefix: '', c_args: flags, link_args: '-nostdlib', include_directories: includes,
    override_options: ['b_sanitize=none', 'b_coverage=false'])
endforeach
