hosted_sources += files('arguments.c', 'bind.c', 'call.c', 'caller.c', 'code_files.c', 'domain.c', 'filter.c',
  'identity.c', 'likeness.c', 'moves.c', 'own_files.c', 'serve.c', 'start.c', 'tokens.c', 'watch.c', 'workers.c')
hosted_sources += files('budget.c', 'terminals.c')
hosted_dependencies += dependency('threads')
hosted_sources += files('claimed_verdict.c', 'hints.c', 'log_writer.c', 'reports.c')
hosted_sources += files('detach.c')
hosted_sources += files('site_cache.c')
