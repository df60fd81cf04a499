shared_sources += files('address.c', 'fields.c', 'files.c', 'ioctl.c', 'print.c', 'print_address.c', 'request.c', 'suggest.c')
hosted_sources += files('own_memory.c')
