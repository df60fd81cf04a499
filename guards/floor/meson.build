hosted_sources += files('decision.c', 'filter.c', 'floor.c', 'folders.c', 'granted.c', 'landlock.c', 'marks.c',
  'network.c', 'notes.c', 'overlaps.c', 'permits.c', 'privileges.c', 'rights.c', 'view.c')
# Statically, since every launch would pay for loading it.
hosted_dependencies += dependency('libcap', static: true)
