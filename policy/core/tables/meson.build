tables = custom_target('tables',
  output: ['call_ids.h', 'call_tables.c', 'name_tables.c'],
  command: [python, '-B', files('../../tools/tables/generate.py'), cpu, '@OUTPUT@'],
  depend_files: files('calls.txt', '../../tools/tables/model.py', '../../tools/tables/items.txt',
    '../../tools/tables/constants.txt', '../../tools/tables/groups.txt', '../../tools/tables/old_names.txt'))

generated_headers += tables[0]
shared_sources += [files('calls.c'), tables[1]]
