runtime_sources += files('actions.c', 'altstack.c', 'masks.c', 'frame_seals.c')
