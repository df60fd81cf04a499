runtime_sources += files('frame_cache.c', 'callers.c', 'frames.c', 'walk.c')

by_cpu = {
  'aarch64': files('arch/aarch64/stack_effect.c'),
  'risc': files('arch/risc/cpu_frames.c', 'arch/risc/epilogue.c'),
  'riscv64': files('arch/riscv64/stack_effect.c'),
  'x86_64': files('arch/x86_64/cpu_frames.c', 'arch/x86_64/epilogue.c'),
}
foreach folder : cpu_folders
  runtime_sources += by_cpu[folder]
endforeach
