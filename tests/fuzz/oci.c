/*
 * Any seccomp profile gets errors or a policy. That policy compiles, and can be exported again.
 *
 * Seeds: tests/authoring/samples/?*.json
 * Longest input: 4096
 */
#include "policy/tools/authoring/convert/convert.h"

#include <stdlib.h>

static void check_policy(struct workspace *workspace, const char *text, size_t length)
{
	struct policy_input request = {.file = "imported.pol"};
	CLEANUP(compiler_free) struct compiler *compiler = compile_bytes(&request, 0, text, length);
	struct filter *filter = NEW(workspace, struct filter);

	if (!compiler->image) {
		diagnostics_print(&compiler->workspace, stderr);
		abort();
	}
	*filter = (struct filter){.workspace = workspace, .image = compiler->image, .has_arguments = true};
	filter_build(filter);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct workspace workspace;
	char *text;
	size_t length;

	workspace = (struct workspace){0};
	/* No input of this size needs that much memory. */
	if (setjmp(workspace.exhausted))
		abort();

	const struct source *source = source_of_bytes(&workspace, "input.json", size ? (const char *)data : "", size);
	FILE *out = open_memstream(&text, &length);
	bool is_valid = source && import_oci(&workspace, source, out);

	fclose(out);
	if (is_valid)
		check_policy(&workspace, text, length);
	free(text);
	workspace_free(&workspace);
	return 0;
}
