/* Reads a policy's file to add to it, and replaces it in one step. */
#pragma once

#include "policy/tools/syntax/workspace.h"

/* The file's bytes, which end with a NUL; or NULL with errno set. */
const char *policy_file_read(struct workspace *workspace, const char *name, size_t *length);

/*
 * These return false with errno set, and then the file is unchanged. A symbolic link is followed; the file's mode and
 * owner are kept.
 */
MUST_CHECK bool policy_file_can_replace(const char *name);
MUST_CHECK bool policy_file_replace(const char *name, const char *text);
