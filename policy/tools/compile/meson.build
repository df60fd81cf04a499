hosted_sources += files(
  'actions.c', 'addresses.c', 'arguments.c', 'assemble.c', 'callers.c', 'clauses.c', 'handler_file.c', 'handlers.c',
  'hooks.c', 'integers.c', 'judge_written_call.c', 'library_directories.c', 'literal_paths.c', 'load.c', 'patterns.c',
  'plans.c', 'regexes.c', 'rules.c', 'settings.c', 'statements.c', 'subjects.c', 'timing.c', 'values.c',
  'written_call.c', 'warnings/bypasses.c', 'warnings/clause_coverage.c', 'warnings/likely_mistakes.c',
  'warnings/refused_paths.c', 'warnings/rule_order.c', 'warnings/shadowed_refusals.c', 'warnings/warnings.c',
  'warnings/overlapped_refusals.c', 'warnings/path_examples.c')
hosted_sources += files('environment.c', 'hosts.c', 'layers.c', 'until.c', 'variables.c')

# Loading a shared library would slow every launch, but the archive of elfutils 0.192 lacks some of its own functions.
libelf = dependency('libelf', static: true)
if not cc.has_function('elf_begin', prefix: '#include <libelf.h>', dependencies: libelf)
  libelf = dependency('libelf', static: false)
endif
hosted_dependencies += libelf

shipped = []
foreach name : ['dns', 'escapes', 'jit', 'locale', 'no-network', 'own-signals', 'stdio', 'subprocess', 'systemd',
  'terminal', 'threads', 'time-zone', 'tls', 'users', 'implied/always', 'implied/base', 'implied/guard-exec',
  'implied/host-caches', 'implied/host-calls', 'implied/host-resolver']
  shipped += files('../../includes' / name + '.pol')
endforeach
foreach name : ['harmless', 'own-sockets', 'own-terminals', 'standard']
  shipped += files('../../includes' / name + '.pol')
endforeach
foreach name : ['cargo', 'curl', 'git', 'go', 'java', 'make', 'node', 'python', 'shell']
  shipped += files('../../includes/profiles' / name + '.pol')
endforeach
hosted_sources += custom_target('shipped', input: ['embed.py', shipped], output: 'shipped.c',
  command: [python, '@INPUT@'], capture: true)
