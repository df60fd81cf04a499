cmocka = dependency('cmocka')
zydis = cc.find_library('Zydis')

foreach name : run_command('sh', '-c', 'ls test_*.c | sed s/..$//', check: true).stdout().split()
  executable(name, name + '.c', dependencies: [hosted_dependency, cmocka, zydis])
endforeach
