hosted_sources += files('certain_rights.c', 'decision_graph.c', 'delegation.c', 'delegation_filter.c',
  'full_ruleset.c', 'mount_aliases.c', 'exposed_refusals.c', 'file_rights.c', 'floor.c', 'grant_paths.c',
  'granted_rights.c', 'landlock.c', 'limitations.c', 'marks.c', 'permitted_arguments.c', 'ports_and_scopes.c',
  'privileges.c', 'refused_calls.c', 'regions.c', 'seccomp_filter.c', 'trap_filter.c', 'visible_call.c')
hosted_sources += files('socket_grants.c', 'socket_paths.c')
# Statically, since every launch would pay for loading it.
hosted_dependencies += dependency('libcap', static: true)
hosted_sources += files('address_marks.c', 'full_limitations.c', 'full_marks.c', 'mark_causes.c', 'phrase.c', 'summary.c',
  'summary_files.c', 'summary_network.c')
