shared_sources += files('caller_bitmap.c', 'exec.c', 'self.c', 'sigreturn.c', 'stack.c')
hosted_sources += files('trap_filter.c')
subdir('floor')
