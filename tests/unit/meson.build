cmocka = dependency('cmocka')
zydis = cc.find_library('Zydis')

units = [
  'test_base', 'test_floor', 'test_monitor', 'test_policy_plans', 'test_request', 'test_request_kernel', 'test_request_print',
  'test_resolve', 'test_tables']
if cpu == 'x86_64'
  units += ['arch/x86_64/test_decode', 'arch/x86_64/test_elf', 'arch/x86_64/test_rewrite']
endif
foreach name : units
  executable(name.split('/')[-1], name + '.c', dependencies: [hosted_dependency, cmocka, zydis])
endforeach
