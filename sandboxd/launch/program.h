/* Finds and opens the program to launch, as a shell would. */
#pragma once

#include "sandboxd/executable/executable.h"

/* 0, or the exit status after a message. */
int program_open(struct executable *executable, char **argv);

/* The first executable file of that name on PATH; failing that, the first file. To free(); NULL if there is none. */
char *program_on_path(const char *name);

/* The resolved path of an open file, to free(); or NULL. */
char *program_path(int fd);
