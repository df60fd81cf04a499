/*
 * No rule can say who made a socket, but those that are in use at launch are not the program's. So in the folders of
 * --rw those are refused by name, and all others permitted. Abstract sockets are left to Landlock.
 */
#include "policy/tools/flags/writer.h"

#include "base/raw.h"

#include <limits.h>
#include <sys/stat.h>

#define SOCKET_LIST "/proc/net/unix"
#define ACCEPTS_CONNECTIONS 0x10000 /* in the list's flags */
#define DATAGRAM_TYPE 2
#define ASK_LANDLOCK_ABI 1
#define LANDLOCK_ABI_SCOPES 6

/* The names of the sockets that can be connected to, as each was bound. NULL if the kernel does not tell. */
static const struct vector *names_in_use(struct writer *writer)
{
	struct vector *names = new_vector(writer);
	FILE *list = fopen(SOCKET_LIST, "re");
	char line[PATH_MAX];
	unsigned flags, type;

	if (!list)
		return NULL;
	for (int start = 0; fgets(line, sizeof line, list); start = 0)
		/* NOLINTNEXTLINE(cert-err34-c): the kernel wrote these numbers */
		if (sscanf(line, "%*s %*s %*s %x %x %*s %*s%n", &flags, &type, &start) == 2 && start &&
		    line[start] == ' ' && (flags & ACCEPTS_CONNECTIONS || type == DATAGRAM_TYPE))
			add_path(writer, names,
			         workspace_copy(&writer->workspace, line + start + 1, strcspn(line + start + 1, "\n")));
	fclose(list);
	return names;
}

static const char *folder_of(struct writer *writer, const struct flag *flag)
{
	const char *path = resolved_path(writer, absolute_path(writer, flag));
	struct stat status;

	return stat(path, &status) == 0 && S_ISDIR(status.st_mode) ? path : NULL;
}

static bool is_named_by_net(struct writer *writer, const char *path)
{
	FOR_EACH_FLAG (flag, writer, FLAG_NET)
		if (strchr(flag->value, '/') && strcmp(resolved_path(writer, absolute_path(writer, flag)), path) == 0)
			return true;
	return false;
}

static void write_socket_rule(struct writer *writer, const char *call, const char *name, const char *suffix,
                              const char *action)
{
	fprintf(writer->out, "%s(*, unix(", call);
	print_quoted(writer->out, name, suffix);
	fprintf(writer->out, ")):%s\n", action);
}

/* To refuse writing also keeps the socket from being replaced, or moved to where it could be reached. */
static void refuse_in(struct writer *writer, const char *folder, const char *name)
{
	const char *path = path_in(writer, folder, name);
	struct stat status;

	if (name[0] == '@' || lstat(path, &status) < 0 || !S_ISSOCK(status.st_mode))
		return;
	path = resolved_path(writer, path);
	if (!lies_within(path, folder) || is_named_by_net(writer, path))
		return;
	write_heading(writer, "Other programs' sockets");
	write_socket_rule(writer, "connect", path, "", "errno(EACCES)");
	write_path_rule(writer, "@path-write", path, "errno(EACCES)");
}

void write_outside_sockets(struct writer *writer)
{
	const struct vector *names = writer->sockets = names_in_use(writer);

	FOR_EACH_FLAG (flag, writer, FLAG_RW) {
		const char *folder = folder_of(writer, flag);

		for (size_t i = 0; names && folder && i < names->count; i++)
			refuse_in(writer, folder, path_at(names, i));
	}
}

/* Services and agents may start in such a folder at any time. */
static bool is_shared(const struct writer *writer, const char *folder)
{
	struct stat status;

	return stat(folder, &status) < 0 || status.st_mode & S_ISVTX || lies_within("/var/lib", folder) ||
	       lies_within(folder, "/run") || (writer->home && lies_within(writer->home, folder));
}

/* <own-sockets> would undo a rule that names an abstract socket outside. */
static bool can_hold_abstract_sockets(const struct writer *writer)
{
	const struct flags *flags = writer->flags;

	FOR_EACH_FLAG (flag, writer, FLAG_NET)
		if (flag->value[0] == '@')
			return false;
	return !flags->input->rule_count && (!flags->floor || strcmp(flags->floor, "off") != 0) &&
	       RAW(landlock_create_ruleset, NULL, 0, ASK_LANDLOCK_ABI) >= LANDLOCK_ABI_SCOPES;
}

void write_own_sockets(struct writer *writer)
{
	static const char heading[] = "The sandbox's own sockets";
	const struct vector *names = writer->sockets;

	FOR_EACH_FLAG (flag, writer, FLAG_RW) {
		const char *folder = folder_of(writer, flag);

		if (!names || !folder || is_shared(writer, folder))
			continue;
		write_heading(writer, heading);
		write_socket_rule(writer, "bind", folder, "/*", "allow");
		write_socket_rule(writer, "connect", folder, "/*", "allow");
	}
	if (!can_hold_abstract_sockets(writer))
		return;
	/* Landlock refuses these too, but gives no hint. */
	for (size_t i = 0; names && i < names->count; i++)
		if (path_at(names, i)[0] == '@' && path_at(names, i)[1] != '/') {
			write_heading(writer, "Other programs' sockets");
			write_socket_rule(writer, "connect", path_at(names, i), "", "errno(EACCES)");
		}
	write_heading(writer, heading);
	fputs("include <own-sockets>\n", writer->out);
}
