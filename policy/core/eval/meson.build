shared_sources += files('address.c', 'ancestors.c', 'hooks.c', 'judge.c', 'match.c', 'new_name.c', 'pattern.c',
  'places.c')

# Static on both sides, since PCRE2 reads only what its own release has serialized.
pcre2 = dependency('libpcre2-8', static: true)
runtime_dependencies += pcre2
hosted_dependencies += pcre2
