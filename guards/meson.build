shared_sources += files('caller_bitmap.c', 'sigreturn.c')
hosted_sources += files('trap_filter.c')
