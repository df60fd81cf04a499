shared_sources += files('naming.c', 'pin.c', 'walk.c', 'walk_link.c', 'walk_step.c')
