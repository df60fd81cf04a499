runtime_sources += files('forward.c', 'kept.c', 'limit.c', 'listing.c', 'sending.c', 'temporary.c')
