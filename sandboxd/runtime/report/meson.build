runtime_sources += files('flood.c', 'landlock_notice.c', 'losses.c', 'report.c')
