/* detox convert: writes a policy, or a container's seccomp profile, in another form. */
#include "policy/tools/authoring/convert/convert.h"
#include "policy/tools/syntax/print.h"
#include "sandboxd/cli/policy_command.h"
#include "sandboxd/cli/policy_file.h"

#include <stdlib.h>

static void print_as_pol(struct text *text, const void *statements)
{
	print_pol(text, statements);
}

static void print_as_yaml(struct text *text, const void *statements)
{
	print_yaml(text, statements);
}

enum target {
	TO_POL,
	TO_YAML,
	TO_OCI,
	TO_SYSTEMD,
	TO_COUNT,
};

/* Reads the file once, since it may be a pipe. A profile comes back as .pol. NULL after a message. */
static const char *read_input(struct workspace *workspace, const char *name, size_t *length, bool *is_profile)
{
	const char *bytes = policy_file_read(workspace, name, length);
	char *imported = NULL;

	if (!bytes) {
		fprintf(stderr, "%s: cannot read it: %m\n", name);
		return NULL;
	}

	const struct source *source = source_of_bytes(workspace, name, bytes, *length);
	*is_profile = source && is_oci_profile(source);
	if (!*is_profile)
		return bytes;

	FILE *out = open_memstream(&imported, length);
	if (!out)
		longjmp(workspace->exhausted, 1);
	bool is_valid = import_oci(workspace, source, out);
	if (fclose(out) != 0)
		longjmp(workspace->exhausted, 1);
	diagnostics_print(workspace, stderr);
	bytes = is_valid ? workspace_copy(workspace, imported, *length) : NULL;
	free(imported);
	return bytes;
}

static void export(struct workspace *workspace, const struct policy_image *image, enum target target)
{
	struct filter *filter = NEW(workspace, struct filter);

	*filter = (struct filter){.workspace = workspace, .image = image, .has_arguments = target == TO_OCI};
	filter_build(filter);
	(target == TO_OCI ? export_oci : export_systemd)(filter, stdout);
	if (filter->losses.count)
		fprintf(stderr, "detox convert: what %s cannot express:\n", target == TO_OCI ? "a profile" : "systemd");
	for (uint32_t i = 0; i < filter->losses.count; i++)
		fprintf(stderr, "  %s\n", ((const char **)filter->losses.items)[i]);
}

static bool write_as(struct policy_command *self, struct workspace *workspace, enum target target)
{
	size_t length;
	bool is_profile;
	const char *text = read_input(workspace, self->input.file, &length, &is_profile);

	if (!text)
		return false;
	if (is_profile)
		self->input.file = workspace_format(workspace, "%s, as .pol", self->input.file);
	self->compiler = compile_bytes(&self->input, target <= TO_YAML ? COMPILE_FOR_SYNTAX : 0, text, length);
	if (self->compiler)
		diagnostics_print(&self->compiler->workspace, stderr);
	if (!self->compiler || !self->compiler->image)
		return false;
	if (!self->compiler->statements) {
		fprintf(stderr, "%s: there is nothing to convert: it holds no statement and no seccomp profile\n",
		        self->input.file);
		return false;
	}
	if (target > TO_YAML)
		export(workspace, self->compiler->image, target);
	else if (is_profile && target == TO_POL)
		fputs(text, stdout);
	else
		print_whole(target == TO_YAML ? print_as_yaml : print_as_pol, self->compiler->statements, false);
	return true;
}

static int convert(int argc, char **argv)
{
	static const char *const targets[TO_COUNT] = {"pol", "yaml", "oci", "systemd"};
	static struct policy_command self;
	static struct workspace workspace;

	if (setjmp(workspace.exhausted)) {
		fputs("detox convert: out of memory\n", stderr);
		return EXIT_FINDINGS;
	}
	if (policy_command_parse(&self, argc, argv, OPTION_TO, NULL))
		return EXIT_MISUSE;
	for (enum target target = 0; self.to && target < TO_COUNT; target++)
		if (strcmp(self.to, targets[target]) == 0)
			return policy_command_finish(argv[0], write_as(&self, &workspace, target));
	return command_misused(argv[0], "say --to pol, yaml, oci or systemd");
}

COMMAND("convert", "--to pol|yaml|oci|systemd FILE [-D NAME=VALUE]...",
        "Print a policy or an OCI seccomp profile in another syntax, as a profile, or as a systemd drop-in", convert);
