shared_sources += files('address.c', 'call.c', 'families.c', 'suggestion.c', 'verdict.c')
