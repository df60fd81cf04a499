runtime_sources += files('islands.c', 'lane_table.c', 'load.c', 'objects.c', 'patch.c', 'known_sites.c', 'code_ranges.c',
  'vdso.c', 'file_view.c')
