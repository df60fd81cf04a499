runtime_sources += files('forward.c', 'kept.c', 'nofile_limit.c', 'proc_listing.c', 'transfer.c', 'temporary.c')
