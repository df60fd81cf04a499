/* Runs the program in a child, and reads its trace until it has ended. */
#pragma once

#include "sandboxd/trace_reader/reader.h"

/* Returns the program's exit status, or dies by its signal. The caller has filled in the board. */
int run_traced(struct reader *reader, int output, char **argv);
