runtime_sources += files('code_ranges.c', 'file_view.c', 'islands.c', 'empty_parts.c', 'known_sites.c', 'lane_table.c', 'load.c',
  'mapping_changes.c', 'objects.c', 'patch.c', 'unpatch.c', 'vdso.c')
