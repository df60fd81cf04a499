runtime_sources += files('hosts.c', 'lookups.c', 'preparations.c', 'redirect.c')
