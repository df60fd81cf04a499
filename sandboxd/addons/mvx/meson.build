runtime_sources += files('buffers.c', 'children.c', 'clocks.c', 'difference.c', 'files.c', 'follow.c', 'helpers.c', 'lead.c',
  'member.c', 'mvx.c', 'ring.c', 'sharing.c', 'signals.c', 'succession.c', 'user_data.c')
