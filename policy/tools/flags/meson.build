hosted_sources += files('files.c', 'flags.c', 'installation.c', 'links.c', 'network.c', 'profiles.c', 'repositories.c',
  'sockets.c', 'user_settings.c', 'writer.c')
