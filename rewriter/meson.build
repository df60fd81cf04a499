shared_sources += files('plan.c', 'region.c', 'sweep.c')
foreach name : ['decode.c', 'emit.c', 'patch.c', 'search.c']
  shared_sources += files('arch' / cpu / name)
endforeach
