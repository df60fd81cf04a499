subdir('tables')
subdir('syntax')
subdir('compile')
subdir('authoring')
