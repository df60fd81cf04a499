/* Puts the policy's text together. The first matching rule decides, so the order here is the order of precedence. */
#include "policy/tools/flags/writer.h"

#include <ctype.h>
#include <dirent.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

bool flags_are_standard(const struct flags *flags)
{
	size_t denials = 0;

	for (size_t i = 0; i < flags->count; i++)
		denials += flags->list[i].kind == FLAG_DENY;
	return !flags->input->file && (flags->count ? denials < flags->count : !flags->input->rule_count);
}

static void write_variable(struct writer *writer, const struct flag *flag)
{
	const char *text = flag->value, *equals = strchr(text, '=');
	int length = 0;

	while (isalnum((uint8_t)text[length]) || text[length] == '_' || (text[length] == '*' && !equals))
		length++;
	if (!length || isdigit((uint8_t)text[0]) || (text[length] && text[length] != '='))
		reject_flag(writer, flag, "a variable's name has letters, digits and _, and starts with no digit");
	write_heading(writer, "--env");
	if (!equals) {
		fprintf(writer->out, "environment:\"%s\"\n", text);
		return;
	}
	fprintf(writer->out, "environment:%.*s=", length, text);
	print_quoted(writer->out, equals + 1, "");
	fputc('\n', writer->out);
}

static bool is_own_terminal(const struct stat *terminal)
{
	struct stat status;

	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fstat(fd, &status) == 0 && status.st_dev == terminal->st_dev && status.st_ino == terminal->st_ino)
			return true;
	return false;
}

/* No rule can say who made a terminal or a segment of shared memory. Those that exist now are not the program's. */
static void refuse_entries(struct writer *writer, const char *path, const char *calls, const char *heading)
{
	static const char *const passed_over[] = {".", "..", "ptmx", NULL};
	DIR *directory = opendir(path);
	struct stat status;

	if (!directory)
		return;
	for (const struct dirent *entry; (entry = readdir(directory));) {
		const char *name = path_in(writer, path, entry->d_name);

		if (is_listed(entry->d_name, passed_over) || lstat(name, &status) < 0 || S_ISLNK(status.st_mode) ||
		    S_ISDIR(status.st_mode) || is_own_terminal(&status) || access(name, R_OK) < 0 ||
		    is_granted(writer, name))
			continue;
		write_heading(writer, heading);
		write_path_rule(writer, calls, name, "errno(EACCES)");
	}
	closedir(directory);
}

/* Some hosts keep homes in /usr/home or /opt. A system account's home, such as /usr/sbin, is not the user's own. */
static const char *find_home(struct writer *writer)
{
	static const char *const shared[] = {"/",          "/usr",       "/usr/bin",   "/usr/sbin", "/usr/lib",
	                                     "/usr/local", "/usr/games", "/usr/share", "/bin",      "/sbin",
	                                     "/opt",       "/etc",       NULL};
	const char *home = getenv("HOME");

	home = home && home[0] == '/' ? resolved_path(writer, home) : NULL;
	return home && !is_listed(home, shared) ? home : NULL;
}

static void write_standard(struct writer *writer)
{
	refuse_entries(writer, "/dev/pts", "open", "The user's other terminals");
	refuse_entries(writer, "/dev/shm", "@path-any", "Other programs' shared memory");
	if (writer->home && is_system_path(writer->home) && !is_granted(writer, writer->home)) {
		write_heading(writer, "The user's home, which lies among the system's files");
		write_path_rule(writer, "@path-any", writer->home, "errno(EACCES)");
	}
	write_heading(writer, "The standard sandbox. `detox check --expand` shows its rules");
	fputs("include <standard>\n", writer->out);
}

static void write_head(struct writer *writer)
{
	const struct flags *flags = writer->flags;
	bool is_standard = flags_are_standard(flags);

	writer->home = find_home(writer);
	if (is_standard || (flags->count && !flags->input->file))
		fprintf(writer->out, "mode:%s\nfloor:%s\n", is_standard ? "whitelist" : "blacklist",
		        flags->floor ?: "full");
	/* <standard> says so too, but only after a profile has used ${HOME}, which would cost a second compilation. */
	if (is_standard)
		fputs("private:tmp, home\n", writer->out);
	write_denials(writer);
	if (flags->input->rule_count)
		write_heading(writer, "--rule");
}

static void write_tail(struct writer *writer)
{
	bool is_standard = flags_are_standard(writer->flags);

	if (is_standard)
		write_outside_sockets(writer);
	write_grants(writer);
	write_network(writer);
	if (is_standard)
		write_own_sockets(writer);
	FOR_EACH_FLAG (flag, writer, FLAG_ENV)
		write_variable(writer, flag);
	if (is_standard)
		write_installation(writer);
	write_profiles(writer);
	if (is_standard)
		write_standard(writer);
}

static bool try_to_write(struct writer *writer, size_t *head_length)
{
	if (setjmp(writer->workspace.exhausted))
		return false;
	write_head(writer);
	*head_length = ftell(writer->out);
	write_tail(writer);
	return true;
}

bool flags_write_policy(struct flags *flags, const char *command)
{
	char *text = NULL;
	size_t length, head_length;
	struct writer writer = {.flags = flags, .out = open_memstream(&text, &length)};
	bool is_written = writer.out && try_to_write(&writer, &head_length) && !ferror(writer.out);

	is_written &= writer.out && fclose(writer.out) == 0;
	free(flags->text.head);
	free(flags->text.tail);
	flags->text.head = is_written ? strndup(text, head_length) : NULL;
	flags->text.tail = flags->text.head ? strdup(text + head_length) : NULL;
	if (!flags->text.tail)
		fprintf(stderr, "%s: %s\n", command, writer.error ?: "out of memory");
	free(text);
	workspace_free(&writer.workspace);
	flags->input->flags = &flags->text;
	return flags->text.tail;
}

void flags_free(struct flags *flags)
{
	free(flags->list);
	free(flags->text.head);
	free(flags->text.tail);
}
