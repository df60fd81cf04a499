#include "sandboxd/cli/print_policy.h"

#include "policy/tools/compile/floor_names.h"
#include "sandboxd/launch/launch.h"

#include <stdlib.h>

static void print_include(const char *file)
{
	char *path = realpath(file, NULL);

	if (!path)
		launch_fail("cannot name the policy's file");
	fputs("include ", stdout);
	print_quoted(stdout, path, "");
	putchar('\n');
	free(path);
}

bool print_policy(struct flags *flags, const enum floor_mode *floor)
{
	const struct policy_input *input = flags->input;
	size_t size;
	struct policy_image *image = policy_load(input, &size);

	if (!image)
		return false;

	const char *mode = image->settings.whitelist ? "whitelist" : "blacklist";

	flags->floor = floor_names()[floor ? *floor : image->settings.floor];
	free(image);
	if (!flags_write_policy(flags, "detox"))
		return false;
	fputs(flags->text.head, stdout);
	for (size_t i = 0; i < input->rule_count; i++)
		puts(input->rules[i]);
	fputs(flags->text.tail, stdout);
	/* Here the flags have stated neither. An included file has less say in the floor than the policy itself. */
	if (input->file || (input->rule_count && !flags->count))
		printf("\nmode:%s\nfloor:%s\n", mode, flags->floor);
	if (input->file)
		print_include(input->file);
	return true;
}
