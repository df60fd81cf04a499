shared_sources += files('address.c', 'call.c', 'capabilities.c', 'families.c', 'suggestion.c', 'triggers.c', 'verdict.c')
