/*
 * Finds the sites of the C library and its loader on another CPU, while the launcher compiles the policy and builds the
 * floor. It searches the launcher's own, which are the program's too if both have the same loader. This only saves
 * time: the runtime searches every file for which it gets no patch list.
 */
#pragma once

#include "sandboxd/executable/executable.h"

void early_search_start(const struct executable *executable);

/* Waits for the search, if one was started. Gives the size of the known sites, which may be 0. */
size_t early_search_finish(const void **known_sites);
