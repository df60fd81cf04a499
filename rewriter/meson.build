shared_sources += files('pack.c', 'plan.c', 'region.c', 'sweep.c')

risc = files('arch/risc/emit.c', 'arch/risc/patch.c', 'arch/risc/relays.c')
rewriters = {
  'x86_64': files('arch/x86_64/decode.c', 'arch/x86_64/emit.c', 'arch/x86_64/opcodes.c',
    'arch/x86_64/patch.c', 'arch/x86_64/sift.c', 'arch/x86_64/skim.c',
    cpu == 'x86_64' ? 'arch/x86_64/search.c' : 'arch/x86_64/plain_search.c'),
  'aarch64': files('arch/aarch64/cpu.c') + risc,
  'riscv64': files('arch/riscv64/cpu.c') + risc,
}

# The runtime carries its own CPU's alone, while detox scan reads the binaries of all.
runtime_sources += rewriters[cpu]
foreach name, sources : rewriters
  hosted_sources += sources
endforeach
