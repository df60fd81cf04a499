shared_sources += files('pack_patch_list.c', 'find_sites.c', 'function_span.c', 'linear_sweep.c')

risc = files('arch/risc/emit.c', 'arch/risc/choose_patches.c', 'arch/risc/relays.c')
rewriters = {
  'x86_64': files('arch/x86_64/decode.c', 'arch/x86_64/emit.c', 'arch/x86_64/opcodes.c',
    'arch/x86_64/choose_patches.c', 'arch/x86_64/false_matches.c', 'arch/x86_64/fast_decode.c',
    cpu == 'x86_64' ? 'arch/x86_64/search.c' : 'arch/x86_64/portable_search.c'),
  'aarch64': files('arch/aarch64/cpu.c') + risc,
  'riscv64': files('arch/riscv64/cpu.c') + risc,
}

# The runtime needs only the rewriter for its CPU. detox scan reads the binaries of every CPU.
runtime_sources += rewriters[cpu]
foreach name, sources : rewriters
  hosted_sources += sources
endforeach
