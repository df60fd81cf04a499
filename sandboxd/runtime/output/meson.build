runtime_sources += files('json.c', 'message.c', 'streams.c')
