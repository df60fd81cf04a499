shared_sources += files('address.c', 'argv.c', 'fields.c', 'files.c', 'ioctl.c', 'request.c', 'resolve.c')
