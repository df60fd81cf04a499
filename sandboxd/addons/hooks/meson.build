runtime_sources += files('cycle_counter.c', 'hook_points.c', 'run.c', 'verdict.c')

by_cpu = {
  'aarch64': files('arch/aarch64/move.c', 'arch/aarch64/stubs.S'),
  'risc': files('arch/risc/cpu_hooks.c'),
  'riscv64': files('arch/riscv64/move.c', 'arch/riscv64/stubs.S'),
  'x86_64': files('arch/x86_64/cpu_hooks.c', 'arch/x86_64/stubs.S'),
}
foreach folder : cpu_folders
  runtime_sources += by_cpu[folder]
endforeach
