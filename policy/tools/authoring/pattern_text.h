/* Writes bytes that a program chose as a string of a policy, so that none becomes a wildcard, a variable or syntax. */
#pragma once

#include "policy/tools/syntax/workspace.h"

/* A pattern that matches the prefix followed by exactly these bytes. */
const char *literal_pattern(struct workspace *workspace, const char *prefix, const char *bytes, size_t length);
/* A directory with all below it. */
const char *tree_pattern(struct workspace *workspace, const char *directory);
