install_headers('detox/handler.h', subdir: 'detox')
# AArch64's atomics otherwise call into a part of libgcc that needs the C library.
cpu_flags = cpu == 'aarch64' ? ['-mno-outline-atomics'] : []
import('pkgconfig').generate(name: 'detox-handler', description: 'Handlers for the detox sandbox',
  version: meson.project_version(),
  extra_cflags: ['-fPIC', '-ffreestanding', '-fno-stack-protector', '-fstack-clash-protection', '-U_FORTIFY_SOURCE',
    cpu_flags],
  libraries: ['-shared', '-nostdlib', '-lgcc'])
