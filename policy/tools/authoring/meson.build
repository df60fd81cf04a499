hosted_sources += files(
  'directory_grants.c', 'draft.c', 'draft_text.c', 'grant_calls.c', 'grant_capabilities.c', 'grant_files.c',
  'grant_includes.c', 'json.c', 'log_reader.c', 'log_record.c', 'observations.c', 'pattern_text.c', 'resolved_call.c',
  'review_reasons.c', 'varying_names.c', 'convert/disjoint_cases.c', 'convert/export.c', 'convert/filter.c',
  'convert/import_oci.c', 'convert/profile.c', 'convert/start_calls.c', 'diff/argument_axes.c', 'diff/call_grid.c',
  'diff/caller_axes.c', 'diff/compare.c', 'diff/integer_classes.c', 'diff/path_and_address_classes.c',
  'diff/path_kinds.c', 'diff/string_classes.c', 'diff/trial_call.c')
hosted_sources += files('convert/arch' / cpu / 'cpu_names.c')
hosted_dependencies += dependency('json-c', version: '>= 0.15', static: true) # loading a shared library would slow every launch
hosted_sources += files('grant_hosts.c', 'lookups.c')
hosted_sources += files(
  'daemon_folders.c', 'fixed_words.c', 'grant_companions.c', 'program_file.c', 'service.c', 'unused_calls.c')
