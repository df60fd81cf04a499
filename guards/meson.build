shared_sources += files('caller_bitmap.c', 'exec.c', 'self.c', 'sigreturn.c', 'stack.c')
subdir('floor')
