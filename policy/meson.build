subdir('core')
subdir('describe')
subdir('tools')
