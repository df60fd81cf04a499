subdir('unit')
# Timings are taken on x86-64 alone.
if cpu == 'x86_64'
  subdir('bench')
endif
