hosted_sources += files(
  'dangers.c', 'draft.c', 'folding.c', 'grant_calls.c', 'grant_capabilities.c', 'grant_files.c', 'grant_includes.c',
  'log_entry.c', 'log_reader.c', 'quote.c', 'recorded.c', 'render.c', 'varying.c',
  'convert/export.c', 'convert/filter.c', 'convert/import_oci.c',
  'diff/callers.c', 'diff/compare.c', 'diff/integer_classes.c', 'diff/places.c', 'diff/point.c', 'diff/space.c',
  'diff/string_classes.c')
hosted_sources += files('convert/arch' / cpu / 'cpu_names.c')
