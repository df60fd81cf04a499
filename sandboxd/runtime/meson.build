runtime_sources += files(
  'descriptors.c', 'dispatch.c', 'exec.c', 'faults.c', 'filter.c', 'guarding.c', 'judge.c', 'load.c', 'mappings.c',
  'memory.c', 'own_filter.c', 'passing.c', 'perform.c', 'program_memory.c', 'regex.c', 'sandbox.c', 'spawn.c',
  'start.c', 'stats.c', 'thread.c', 'vdso.c', 'vectors.c',
  'callers/cache.c', 'callers/callers.c', 'callers/frames.c', 'callers/walk.c',
  'handlers/arguments.c', 'handlers/load.c', 'handlers/run.c', 'handlers/services.c',
  'hooks/counter.c', 'hooks/points.c', 'hooks/run.c', 'hooks/verdict.c',
  'trace/capture.c', 'trace/channel.c', 'trace/trace.c')
subdir('code')
subdir('descriptors')
subdir('mediate')
subdir('report')
subdir('signals')
subdir('tracer')

cpu_sources = {
  'aarch64': [
    'arch/aarch64/copy.S', 'arch/aarch64/cpu.c', 'arch/aarch64/lanes.S', 'arch/aarch64/start.S',
    'arch/aarch64/vdso_stubs.S',
    'callers/arch/aarch64/stack_effect.c',
    'hooks/arch/aarch64/move.c', 'hooks/arch/aarch64/stubs.S'],
  'risc': [
    'arch/risc/context.c', 'arch/risc/frame.c', 'arch/risc/lanes.c',
    'callers/arch/risc/cpu_frames.c', 'callers/arch/risc/epilogue.c',
    'hooks/arch/risc/cpu_hooks.c'],
  'riscv64': [
    'arch/riscv64/copy.S', 'arch/riscv64/cpu.c', 'arch/riscv64/lanes.S', 'arch/riscv64/start.S',
    'arch/riscv64/vdso_stubs.S',
    'callers/arch/riscv64/stack_effect.c',
    'hooks/arch/riscv64/move.c', 'hooks/arch/riscv64/stubs.S'],
  'x86_64': [
    'arch/x86_64/context.c', 'arch/x86_64/copy.S', 'arch/x86_64/cpu.c', 'arch/x86_64/frame.c',
    'arch/x86_64/lanes.S', 'arch/x86_64/start.S', 'arch/x86_64/vdso_stubs.S', 'arch/x86_64/zpoline.c',
    'arch/x86_64/zpoline_sled.S',
    'callers/arch/x86_64/cpu_frames.c', 'callers/arch/x86_64/epilogue.c',
    'hooks/arch/x86_64/cpu_hooks.c', 'hooks/arch/x86_64/stubs.S'],
}
foreach folder : cpu_folders
  runtime_sources += files(cpu_sources[folder])
endforeach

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
  include_directories: [includes, include_directories('arch' / cpu)],
  dependencies: runtime_dependencies,
  link_args: ['-nostdlib', '-static-pie', '-Wl,--gc-sections,--build-id=none,--no-dynamic-linker,-z,norelro',
    '-T', meson.current_source_dir() / 'runtime.ld', '-lgcc'],
  link_depends: 'runtime.ld',
  pie: true,
  override_options: ['b_sanitize=none', 'b_coverage=false', 'b_lto=false'])
