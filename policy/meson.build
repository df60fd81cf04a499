subdir('core')
subdir('describe')
subdir('tools')

# To read; detox uses the copies that are built into it.
install_subdir('includes', strip_directory: true, install_dir: get_option('datadir') / 'detox/include')
