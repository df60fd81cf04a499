runtime_sources += files('actions.c', 'altstack.c', 'masks.c', 'seals.c')
