runtime_sources += files('learning.c')
