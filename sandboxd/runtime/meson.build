# Each folder includes only those before it, and cpu/, which has headers alone.
subdir('memory')
subdir('threads')
subdir('descriptors')
subdir('channel')
subdir('output')
subdir('signals')
subdir('task')
subdir('code')
subdir('callers')
subdir('witness')
subdir('report')
subdir('guards')
subdir('delegation')
subdir('tracer')
subdir('process')
subdir('entry')

freestanding = ['-ffreestanding', '-fvisibility=hidden', '-fno-stack-protector',
  '-fno-asynchronous-unwind-tables', '-U_FORTIFY_SOURCE', '-ffunction-sections',
  '-fdata-sections']

# The program's floating-point and vector registers stay in place while the runtime works.
if cpu == 'x86_64'
  freestanding += ['-mgeneral-regs-only', '-fcf-protection=none']
elif cpu == 'aarch64'
  freestanding += ['-mgeneral-regs-only', '-mbranch-protection=none', '-mno-outline-atomics']
else
  freestanding += ['-march=rv64gc', '-msmall-data-limit=0']
  foreach index : range(32)
    freestanding += '-ffixed-f@0@'.format(index)
  endforeach
endif
freestanding += cc.get_supported_arguments('-fno-tree-loop-distribute-patterns')

runtime = executable('runtime', shared_sources, runtime_sources, generated_headers,
  c_args: strict + freestanding,
  include_directories: [includes, include_directories('cpu/arch' / cpu)],
  dependencies: runtime_dependencies,
  link_args: ['-nostdlib', '-static-pie', '-Wl,--gc-sections,--build-id=none,--no-dynamic-linker,-z,norelro',
    '-T', meson.current_source_dir() / 'runtime.ld', '-lgcc'],
  link_depends: 'runtime.ld',
  pie: true,
  override_options: ['b_sanitize=none', 'b_coverage=false', 'b_lto=false'])
