/*
 * A daemon's next run has other data, so its state, cache, log and content folders are granted whole. A folder is taken
 * for the daemon's own only if it holds nothing that the daemon should not get.
 */
#include "policy/tools/authoring/draft_steps.h"

#include <fts.h>
#include <stdio.h>
#include <sys/stat.h>

#define ENTRY_LIMIT 20000 /* that are looked at in one folder, the rest being taken to be like them */
#define FILES_FOR_STATE 4
#define CONTENT_DEPTH 3 /* how far above a file its content folder is looked for */

enum decision {
	UNDECIDED,
	IS_OWN,
	IS_NOT_OWN,
};

/* clang-format off */
static const char *const state_names[] = {
	"*/log", "*/logs", "*/cache", "*/data", "*/db", "*/state", "*/spool", "*/run", "*/tmp", "*/temp", "*/upload*",
	"*/sessions", "/var/log/*", "/var/cache/*", "/var/lib/*", "/var/spool/*", "/run/*", NULL};
static const char *const content_names[] = {
	"*/www", "*/html", "*/htdocs", "*/public", "*/public_html", "*/static", "*/site", "*/assets", "*/templates",
	"*/views", NULL};
static const char *const code_names[] = {
	"*.so", "*.so.*", "*.py", "*.js", "*.mjs", "*.cjs", "*.rb", "*.php", "*.pl", "*.pm", "*.lua", "*.sh", "*.jar",
	"*.class", NULL};
/* clang-format on */

struct contents {
	unsigned written, others; /* files */
	bool has_code, has_secret, has_foreign;
};

static unsigned use_of(struct draft *draft, const char *path)
{
	return *trie_value(&draft->workspace, &draft->used, path, strlen(path));
}

/* A rotated log, such as app.log.1 or app.log-20250101.gz. */
static bool is_old_log(const char *name)
{
	return strstr(name, ".log") || strstr(name, "_log");
}

static void take_entry(struct draft *draft, struct contents *contents, const FTSENT *entry, uid_t owner)
{
	const struct stat *status = entry->fts_statp;
	unsigned use = use_of(draft, entry->fts_path);
	bool is_unreadable = entry->fts_info == FTS_NS || entry->fts_info == FTS_DNR;

	contents->has_foreign |= is_unreadable || strcmp(entry->fts_name, ".git") == 0 ||
	                         (status->st_uid && status->st_uid != owner && !runs_as(draft, status->st_uid));
	if (is_unreadable || S_ISDIR(status->st_mode))
		return;
	contents->has_code |= use & ACCESS_EXEC || (use == ACCESS_READ && matches_any(entry->fts_name, code_names));
	contents->has_secret |=
	        is_secret_file(entry->fts_path) || (!use && S_ISREG(status->st_mode) && !(status->st_mode & S_IROTH));
	contents->written += (use & ACCESS_WRITE) != 0;
	contents->others += !(use & ACCESS_WRITE) && !is_old_log(entry->fts_name);
}

/* A folder that is gone by now has held only what the daemon made. */
static struct contents survey(struct draft *draft, char *directory)
{
	FTS *tree = fts_open((char *[]){directory, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
	struct contents contents = {.has_foreign = !tree};
	struct stat status = {0};
	unsigned count = 0;

	for (FTSENT *entry;
	     tree && (count || stat(directory, &status) == 0) && count++ < ENTRY_LIMIT && (entry = fts_read(tree));)
		take_entry(draft, &contents, entry, status.st_uid);
	if (tree)
		fts_close(tree);
	return contents;
}

static bool holds_policy(const struct draft *draft, const char *directory)
{
	return draft->new_file && starts_with(draft->new_file, directory) && draft->new_file[strlen(directory)] == '/';
}

static bool is_own(struct draft *draft, char *directory, unsigned access)
{
	static const char *const of_others[] = {
	        "/etc/default", "/etc/ssl", "/etc/security", "/run/systemd*", "/run/user/*", "/var/log/journal*", NULL};

	if (is_shared_directory(directory) || matches_any(directory, of_others) ||
	    file_review_reason(draft, directory, access))
		return false;

	struct contents contents = survey(draft, directory);

	if (access == ACCESS_READ)
		return !contents.has_foreign && !contents.has_secret;
	if (contents.has_foreign || contents.has_code || holds_policy(draft, directory))
		return false;
	return !contents.others || contents.written >= FILES_FOR_STATE || matches_any(directory, state_names);
}

static bool is_decided_own(struct draft *draft, struct trie *decisions, char *directory, unsigned access)
{
	enum decision decision = *trie_value(&draft->workspace, decisions, directory, strlen(directory));

	if (decision == UNDECIDED) {
		decision = is_own(draft, directory, access) ? IS_OWN : IS_NOT_OWN;
		*trie_value(&draft->workspace, decisions, directory, strlen(directory)) = decision;
	}
	return decision == IS_OWN;
}

static size_t package_length(const char *path)
{
	char directory[PATH_MAX];

	for (const char *end = path; (end = strchr(end + 1, '/'));) {
		snprintf(directory, sizeof directory, "%.*s", (int)(end - path), path);
		if (is_package(directory))
			return end - path;
	}
	return 0;
}

size_t daemon_folder(struct draft *draft, struct trie *decisions, const char *path, unsigned access)
{
	char directory[PATH_MAX];
	size_t found = access == ACCESS_READ ? package_length(path) : 0;
	struct stat status;
	unsigned depth = 0;

	if (found || (access != ACCESS_READ && access != ACCESS_WRITE))
		return found;
	/* A directory that it reads stands for itself. */
	snprintf(directory, sizeof directory, "%s%s", path,
	         access == ACCESS_READ && lstat(path, &status) == 0 && S_ISDIR(status.st_mode) ? "/" : "");
	for (char *slash; depth <= CONTENT_DEPTH && (slash = strrchr(directory, '/')) && slash > directory; depth++) {
		*slash = '\0';
		if ((!depth || (access == ACCESS_READ && matches_any(directory, content_names))) &&
		    is_decided_own(draft, decisions, directory, access))
			found = slash - directory;
	}
	return found;
}
