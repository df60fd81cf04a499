runtime_sources += files(run_command('sh', '-c', 'find . -name "*.[cS]" | sort', check: true).stdout().split())

freestanding = ['-ffreestanding', '-fvisibility=hidden', '-mgeneral-regs-only', '-fno-stack-protector',
  '-fno-asynchronous-unwind-tables', '-fcf-protection=none', '-U_FORTIFY_SOURCE', '-ffunction-sections',
  '-fdata-sections']
freestanding += cc.get_supported_arguments('-fno-tree-loop-distribute-patterns')

runtime = executable('runtime', shared_sources, runtime_sources, generated_headers,
  c_args: strict + freestanding,
  include_directories: [includes, include_directories('arch' / cpu)],
  dependencies: runtime_dependencies,
  link_args: ['-nostdlib', '-static-pie', '-Wl,--gc-sections,--build-id=none,--no-dynamic-linker,-z,norelro',
    '-T', meson.current_source_dir() / 'runtime.ld', '-lgcc'],
  link_depends: 'runtime.ld',
  pie: true,
  override_options: ['b_sanitize=none', 'b_coverage=false', 'b_lto=false'])
