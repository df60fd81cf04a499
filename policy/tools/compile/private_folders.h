/*
 * The `private` statement. The compiler only names the folders, as PARENT/tmp and PARENT/home, and a launch makes them.
 * The program has no right to PARENT, so it cannot put anything else in its place.
 */
#pragma once

#include "policy/core/eval/image.h"

enum private_folder {
	PRIVATE_TMP,
	PRIVATE_HOME,
	PRIVATE_FOLDER_COUNT,
};

static inline const char *private_folder_name(enum private_folder folder)
{
	return folder == PRIVATE_TMP ? "tmp" : "home";
}

static inline const char *private_folder_variable(enum private_folder folder)
{
	return folder == PRIVATE_TMP ? "TMPDIR" : "HOME";
}

static inline bool has_private_folder(const struct policy_image *image, enum private_folder folder)
{
	return image->settings.private_folders >> folder & 1;
}

/* The statement's list as .pol, or "none". */
static inline const char *private_folders_describe(const struct policy_image *image)
{
	static const char *const lists[] = {"none", "tmp", "home", "tmp, home"};

	return lists[image->settings.private_folders];
}
