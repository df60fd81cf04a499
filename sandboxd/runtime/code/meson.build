runtime_sources += files('islands.c', 'lane_table.c', 'load.c', 'objects.c', 'patch.c', 'known_sites.c', 'regions.c',
  'vdso.c', 'view.c')
