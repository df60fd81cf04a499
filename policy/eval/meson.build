shared_sources += files('address.c', 'describe.c', 'hooks.c', 'judge.c', 'leads.c', 'match.c', 'new_name.c', 'pattern.c')

# Static on both sides, since PCRE2 reads only what its own release has serialized.
pcre2 = dependency('libpcre2-8', static: true)
runtime_dependencies += pcre2
hosted_dependencies += pcre2
