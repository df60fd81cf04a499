hosted_sources += files('diagnostics.c', 'foreign_formats.c', 'lexer.c', 'signature.c', 'parse.c', 'print.c', 'print_yaml.c', 'source.c',
  'trie.c', 'control_characters.c', 'workspace.c', 'yaml.c', 'yaml_arguments.c', 'yaml_nodes.c')
hosted_dependencies += dependency('yaml-0.1', static: true) # loading a shared library would slow every launch
