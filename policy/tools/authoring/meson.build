hosted_sources += files(
  'dangers.c', 'draft.c', 'folding.c', 'grant_calls.c', 'grant_capabilities.c', 'grant_files.c', 'grant_includes.c',
  'json.c', 'log_entry.c', 'log_reader.c', 'quote.c', 'recorded.c', 'render.c', 'varying.c',
  'convert/cases.c', 'convert/export.c', 'convert/filter.c', 'convert/import_oci.c', 'convert/profile.c',
  'convert/start_calls.c',
  'diff/callers.c', 'diff/compare.c', 'diff/integer_classes.c', 'diff/places.c', 'diff/point.c', 'diff/space.c',
  'diff/string_classes.c')
hosted_sources += files('convert/arch' / cpu / 'cpu_names.c')
hosted_dependencies += dependency('json-c', version: '>= 0.15', static: true) # loading a shared library would slow every launch
