/* Finds and opens the program to launch, as a shell would. */
#pragma once

#include "sandboxd/executable/executable.h"

/* 0, or the exit status after a message. */
int program_open(struct executable *executable, char **argv);

/* The resolved path of an open file, to free(); or NULL. */
char *program_path(int fd);
