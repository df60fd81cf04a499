mvx_sources = files('coordinator.c', 'rings.c', 'succession.c', 'versions.c')
