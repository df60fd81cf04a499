shared_sources += files('caller_bitmap.c', 'exec.c', 'self_protection.c', 'sigreturn.c', 'stack.c')
subdir('floor')
