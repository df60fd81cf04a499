cmocka = dependency('cmocka')
zydis = cc.find_library('Zydis')

listing = run_command('sh', '-c', 'ls test_*.c arch/$0/test_*.c 2>/dev/null | sed s/..$//', cpu, check: true)
foreach name : listing.stdout().split()
  executable(name.split('/')[-1], name + '.c', dependencies: [hosted_dependency, cmocka, zydis])
endforeach
