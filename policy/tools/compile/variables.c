/* What ${NAME} stands for: a private folder, a -D option, or a variable of detox's environment. */
#include "policy/tools/compile/compiler.h"
#include "policy/tools/compile/private_folders.h"

#include <pwd.h>
#include <stdlib.h>
#include <unistd.h>

static const char *given(const struct compiler *compiler, const char *name)
{
	const struct policy_input *input = compiler->input;
	const char *value = getenv(name);
	size_t length = strlen(name);

	for (size_t i = 0; i < input->definition_count; i++)
		if (strncmp(input->definitions[i], name, length) == 0 && input->definitions[i][length] == '=')
			value = input->definitions[i] + length + 1;
	return value;
}

const char *private_parent(struct compiler *compiler)
{
	if (compiler->private_parent)
		return compiler->private_parent;

	const char *base = given(compiler, "TMPDIR");
	char resolved[PATH_MAX];

	base = base && *base ? base : "/tmp";
	base = realpath(base, resolved) ?: base;
	compiler->private_parent = workspace_format(&compiler->workspace, "%s/detox-%s", strcmp(base, "/") ? base : "",
	                                            compiler->input->private_name ?: "XXXXXXXXXX");
	return compiler->private_parent;
}

static const char *real_home(struct compiler *compiler)
{
	const char *home = given(compiler, "HOME");

	if (home && *home)
		return home;

	const struct passwd *user = getpwuid(getuid());

	return user ? workspace_format(&compiler->workspace, "%s", user->pw_dir) : "/nonexistent";
}

const char *variable_value(struct compiler *compiler, const char *name)
{
	for (enum private_folder folder = 0; folder < PRIVATE_FOLDER_COUNT; folder++) {
		if (strcmp(name, private_folder_variable(folder)) != 0)
			continue;
		if (compiler->private_folders >> folder & 1)
			return workspace_format(&compiler->workspace, "%s/%s", private_parent(compiler),
			                        private_folder_name(folder));
		compiler->taken_as_given |= 1U << folder;
	}

	const char *value = given(compiler, name);

	return (!value || !*value) && strcmp(name, "USER_HOME") == 0 ? real_home(compiler) : value;
}

void foresee_private(struct compiler *compiler, const struct statement *statement)
{
	for (const struct term *term = statement->value; term; term = term->next)
		for (enum private_folder folder = 0; folder < PRIVATE_FOLDER_COUNT; folder++)
			if (term_is(term, TERM_NAME, private_folder_name(folder)))
				compiler->private_folders |= 1U << folder;
}

const char *private_rule(struct compiler *compiler)
{
	static const char *const lists[] = {NULL, "\"${TMPDIR}/*\"", "\"${HOME}/*\"", "\"${TMPDIR}/*\", \"${HOME}/*\""};
	const char *list = lists[compiler->private_folders];

	return list ? workspace_format(&compiler->workspace, "@path-read(%s), @path-write(%s):allow", list, list)
	            : NULL;
}
