runtime_sources += files('evidence.c', 'flood.c', 'landlock_notice.c', 'losses.c', 'report.c', 'submit.c')
