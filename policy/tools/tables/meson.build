hosted_sources += [files('names.c'), tables[2]]
