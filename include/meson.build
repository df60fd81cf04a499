install_headers('detox/handler.h', subdir: 'detox')
import('pkgconfig').generate(name: 'detox-handler', description: 'Handlers for the detox sandbox',
  version: meson.project_version(),
  extra_cflags: ['-fPIC', '-ffreestanding', '-fno-stack-protector', '-fstack-clash-protection', '-U_FORTIFY_SOURCE'],
  libraries: ['-shared', '-nostdlib', '-lgcc'])
