/*
 * The `environment` statement. The image holds its entries as strings, one after another and ended by an empty one.
 * An entry is NAME=VALUE, or a NAME to keep, in which a star is a wildcard. For each variable the first entry that
 * gives it a value holds.
 */
#pragma once

#include "policy/core/eval/image.h"

#include <string.h>

/* NULL if the policy leaves the environment alone. */
static inline const char *environment_first(const struct policy_image *image)
{
	return image->settings.environment ? image_string(image, image->settings.environment) : NULL;
}

static inline const char *environment_next(const char *entry)
{
	return entry + strlen(entry) + 1;
}

/* The statement's list as .pol, or "all" if there is no statement. To free(); NULL if there is no memory. */
char *environment_describe(const struct policy_image *image);
