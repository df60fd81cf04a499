runtime_sources += files('channel.c', 'narrow.c', 'testimony.c')
