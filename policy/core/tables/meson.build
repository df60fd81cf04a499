tables = custom_target('tables',
  output: ['call_ids.h', 'call_tables.c', 'name_tables.c'],
  command: [python, '-B', files('../../tools/tables/generate.py'), cpu, '@OUTPUT@'],
  depend_files: files('calls.txt', 'operations.txt', 'paths.txt', '../../tools/tables/model.py',
    '../../tools/tables/constants.txt', '../../tools/tables/groups.txt', '../../tools/tables/old_names.txt'))

generated_headers += tables[0]
shared_sources += [files('calls.c', 'forms.c'), tables[1]]
