#include "sandboxd/launch/environment.h"

#include "policy/tools/compile/environment.h"
#include "policy/tools/compile/private_folders.h"
#include "sandboxd/launch/launch.h"
#include "sandboxd/launch/private_folders.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <unistd.h>

struct variables {
	char **items; /* ends with NULL */
	size_t count;
};

static void *needed(void *memory)
{
	if (!memory)
		launch_fail("cannot set the environment");
	return memory;
}

/* The first value of a name holds. */
static void add(struct variables *variables, const char *variable)
{
	size_t length = strcspn(variable, "=") + 1;

	for (size_t i = 0; i < variables->count; i++)
		if (strncmp(variables->items[i], variable, length) == 0)
			return;
	variables->items = needed(reallocarray(variables->items, variables->count + 2, sizeof(char *)));
	variables->items[variables->count++] = needed(strdup(variable));
	variables->items[variables->count] = NULL;
}

static void keep_matching(struct variables *variables, const char *pattern)
{
	for (char **old = environ; *old; old++) {
		char *equals = strchr(*old, '=');

		if (!equals)
			continue;
		*equals = '\0';

		bool matches = fnmatch(pattern, *old, 0) == 0;

		*equals = '=';
		if (matches)
			add(variables, *old);
	}
}

static void name_private_folder(const struct policy_image *policy, enum private_folder folder)
{
	const char *name = private_folder_variable(folder);
	char path[PATH_MAX];

	/* A name can stand twice in an environment, and only unsetenv() finds both. */
	if (unsetenv(name) < 0 || setenv(name, private_folder_path(policy, folder, path), true) < 0)
		launch_fail("cannot set %s", name);
}

static void filter_environment(const struct policy_image *policy, const char *entry)
{
	struct variables chosen = {needed(calloc(1, sizeof(char *))), 0};

	for (; *entry; entry = environment_next(entry))
		if (strchr(entry, '='))
			add(&chosen, entry);
		else
			keep_matching(&chosen, entry);
	for (enum private_folder folder = 0; folder < PRIVATE_FOLDER_COUNT; folder++)
		if (has_private_folder(policy, folder))
			keep_matching(&chosen, private_folder_variable(folder));
	for (char **old = environ; *old; old++)
		explicit_bzero(*old, strlen(*old));
	environ = chosen.items;
}

static void name_private_folders(const struct policy_image *policy)
{
	for (enum private_folder folder = 0; folder < PRIVATE_FOLDER_COUNT; folder++)
		if (has_private_folder(policy, folder))
			name_private_folder(policy, folder);
}

/* The first layer has the last word, so that a later one cannot set what it leaves out, or what it makes private. */
void environment_apply(const struct policy_image *policy)
{
	name_private_folders(policy);
	for (uint32_t layer = larger(policy->layer_count, 1); layer-- > 0;)
		if (environment_first(image_layer(policy, layer)))
			filter_environment(policy, environment_first(image_layer(policy, layer)));
	if (policy->layer_count)
		name_private_folders(policy);
}
