hosted_sources += [files('names.c'), tables[2]]

custom_target('schema', output: 'policy.schema.json', command: [python, '-B', files('schema.py'), cpu], capture: true,
  depends: tables, install: true, install_dir: get_option('datadir') / 'detox')
