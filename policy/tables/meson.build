tables = custom_target('tables',
  output: ['call_ids.h', 'call_tables.c', 'name_tables.c'],
  command: [python, '-B', files('generate.py'), cpu, '@OUTPUT@'],
  depend_files: files('model.py', 'data/calls.txt', 'data/constants.txt', 'data/groups.txt', 'data/old_names.txt',
    'data/operations.txt', 'data/paths.txt'))

generated_headers += tables[0]
shared_sources += [files('calls.c', 'families.c'), tables[1]]
hosted_sources += [files('names.c'), tables[2]]
