# What is installed beside the command.
share = get_option('datadir')
manual = share / 'doc/detox-sandbox'

install_data('completion/detox.bash', rename: 'detox', install_dir: share / 'bash-completion/completions')
install_data('completion/_detox', install_dir: share / 'zsh/site-functions')
install_subdir('vim', strip_directory: true, install_dir: share / 'vim/vimfiles')
install_subdir('../docs', strip_directory: true, install_dir: manual)
install_subdir('../examples', install_dir: manual)

pages = [
  ['detox', '1', 'run a program with its system calls judged by a policy', 'running/command-line.md'],
  ['detox-policy', '5', 'the policy language of detox', 'policies/policy.md'],
]
if find_program('lowdown', required: false, native: true).found()
  foreach page : pages
    custom_target(output: page[0] + '.' + page[1], input: '../docs' / page[3], capture: true,
      command: [find_program('manpage.sh'), page[0], page[1], page[2], meson.project_version(), '@INPUT@'],
      install: true, install_dir: get_option('mandir') / 'man' + page[1])
  endforeach
else
  message('The man pages need lowdown, and will not be built.')
endif
