#include "sandboxd/launch/program.h"

#include "base/text.h"
#include "policy/core/paths/naming.h"
#include "policy/core/request/request.h"
#include "sandboxd/launch/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define DEFAULT_PATH "/bin:/usr/bin"

char *program_path(int fd)
{
	char path[PATH_MAX];

	return name_of(&plain_task, fd, path) > 0 ? strdup(path) : NULL;
}

static int pin(struct executable *executable, const char *path, bool is_script)
{
	(void)executable;
	(void)is_script;

	int fd = open(path, O_PATH | O_CLOEXEC);

	return fd < 0 ? -errno : fd;
}

char *program_on_path(const char *name)
{
	const char *directory = getenv("PATH");
	char *fallback = NULL;

	for (directory = directory ? directory : DEFAULT_PATH; *name; directory++) {
		int length = (int)strcspn(directory, ":");
		struct stat status;
		char *path;

		if (asprintf(&path, "%.*s%s%s", length, directory, length ? "/" : "", name) < 0)
			launch_fail("cannot search PATH");

		bool exists = stat(path, &status) == 0 && !S_ISDIR(status.st_mode);

		if (exists && faccessat(AT_FDCWD, path, X_OK, AT_EACCESS) == 0) {
			free(fallback);
			return path;
		}
		if (exists && !fallback)
			fallback = path;
		else
			free(path);
		directory += length;
		if (!*directory)
			break;
	}
	return fallback;
}

static void print_name(const char *prefix, const char *name)
{
	char escaped[4 * PATH_MAX];
	struct text text = TEXT_OVER(escaped);

	text_escaped(&text, name, strlen(name));
	fprintf(stderr, "%s%s: ", prefix, escaped);
}

static int complain(const struct executable *executable, int error)
{
	bool in_interpreter = executable->culprit != executable->name;

	print_name("detox: ", executable->name);
	if (in_interpreter)
		print_name("its interpreter ", executable->culprit);
	fprintf(stderr, "%s\n", executable->problem ? executable->problem : strerror(error));
	/* detox itself ran out of descriptors or memory, which is not the program's fault. */
	if (error == EMFILE || error == ENFILE || error == ENOMEM)
		return EXIT_SANDBOX_FAILED;
	return error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE;
}

int program_open(struct executable *executable, char **argv)
{
	size_t count = 0;

	executable->name = strchr(argv[0], '/') ? argv[0] : program_on_path(argv[0]);
	if (!executable->name) {
		print_name("detox: ", argv[0]);
		fputs("command not found\n", stderr);
		return EXIT_NOT_FOUND;
	}
	while (argv[count])
		count++;
	executable->argv = calloc(ARGV_SPARE + count + 1, sizeof *argv);
	if (!executable->argv)
		launch_fail("cannot copy the arguments");
	executable->argv += ARGV_SPARE;
	memcpy(executable->argv, argv, count * sizeof *argv);
	executable->task = &plain_task;
	executable->pin = pin;

	int error = executable_open(executable, pin(executable, executable->name, false));

	if (error == -ENOENT && access("/proc/self/fd", F_OK) < 0)
		launch_fail("/proc must be mounted");
	if (error)
		return complain(executable, -error);
	if (executable->loses_privilege) {
		print_name("detox: ", executable->name);
		fputs(EXECUTABLE_LOSES_PRIVILEGE "\n", stderr);
	}
	return 0;
}
