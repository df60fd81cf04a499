runtime_sources += files('evidence.c', 'flood.c', 'hints.c', 'landlock_notice.c', 'losses.c', 'report.c', 'submit.c')
