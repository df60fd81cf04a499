runtime_sources += files('actions.c', 'altstack.c', 'masks.c', 'receive.c', 'seals.c')
