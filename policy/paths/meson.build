shared_sources += files('naming.c', 'resolve.c', 'walk.c', 'walk_link.c', 'walk_step.c')
hosted_sources += files('hosted.c')
