hosted_sources += files('files.c', 'flags.c', 'installation.c', 'links.c', 'network.c', 'profiles.c', 'repositories.c',
  'writer.c')
