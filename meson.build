project('detox', 'c', version: '0.1.0', license: 'ISC', meson_version: '>= 1.0',
  default_options: ['c_std=gnu11', 'buildtype=debugoptimized', 'warning_level=2'])

cc = meson.get_compiler('c')
cpu = host_machine.cpu_family()
if host_machine.system() != 'linux' or cpu not in ['x86_64', 'aarch64', 'riscv64'] or host_machine.endian() != 'little'
  error('detox runs on little-endian Linux for x86-64, AArch64 or RISC-V')
endif
# The folders of each arch/ that this CPU is built from.
cpu_folders = cpu == 'x86_64' ? [cpu] : [cpu, 'risc']
python = find_program('python3')

add_project_arguments('-D_GNU_SOURCE', '-DDETOX_VERSION="@0@"'.format(meson.project_version()), language: 'c')
strict = ['-Wshadow', '-Wstrict-prototypes', '-Wmissing-prototypes', '-Wvla', '-Wundef', '-Wformat=2',
  '-Wimplicit-fallthrough', '-Wwrite-strings']
includes = [include_directories('.')]

# Each folder adds to the lists that its kind in scripts/folders.txt allows.
shared_sources = []    # freestanding: built into both the runtime and the hosted side
runtime_sources = []   # the runtime alone
hosted_sources = []    # the detox command and the unit tests
generated_headers = []
runtime_dependencies = []
hosted_dependencies = []
if get_option('fuzzers')
  hosted_dependencies += declare_dependency(compile_args: '-fsanitize=fuzzer-no-link')
endif

subdir('base')
subdir('rewriter')
subdir('policy')
subdir('guards')
subdir('sandboxd')
subdir('include')
install_data('contrib/detox.gdb')
subdir('contrib')
if get_option('tests')
  subdir('tests')
  if get_option('fuzzers')
    subdir('tests/fuzz')
  endif
endif
