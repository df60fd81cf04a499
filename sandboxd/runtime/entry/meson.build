runtime_sources += files('call_makers.c', 'certain_calls.c', 'dispatch.c', 'sandbox_filter.c',
  'signal_handler.c', 'start.c', 'start_stack.c')

by_cpu = {
  'aarch64': files('arch/aarch64/copy.S', 'arch/aarch64/cpu.c', 'arch/aarch64/lanes.S', 'arch/aarch64/start.S',
    'arch/aarch64/vdso_stubs.S'),
  'risc': files('arch/risc/context.c', 'arch/risc/frame.c', 'arch/risc/lanes.c'),
  'riscv64': files('arch/riscv64/copy.S', 'arch/riscv64/cpu.c', 'arch/riscv64/lanes.S', 'arch/riscv64/start.S',
    'arch/riscv64/vdso_stubs.S'),
  'x86_64': files('arch/x86_64/context.c', 'arch/x86_64/copy.S', 'arch/x86_64/cpu.c', 'arch/x86_64/cycle_counter.c',
    'arch/x86_64/frame.c',
    'arch/x86_64/lanes.S', 'arch/x86_64/start.S', 'arch/x86_64/vdso_stubs.S', 'arch/x86_64/zpoline.c',
    'arch/x86_64/zpoline_sled.S'),
}
foreach folder : cpu_folders
  runtime_sources += by_cpu[folder]
endforeach
