runtime_sources += files('islands.c', 'objects.c', 'patch.c', 'plans.c', 'regions.c', 'view.c')
