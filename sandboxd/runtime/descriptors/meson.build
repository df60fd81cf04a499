runtime_sources += files('limit.c', 'listing.c', 'temporary.c')
