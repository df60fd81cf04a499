shared_sources += files('address.c', 'argv.c', 'fields.c', 'ioctl.c', 'paths.c', 'request.c', 'resolve.c')
