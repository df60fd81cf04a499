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
	IS_OWN_WITH_KEY,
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
	bool has_code, has_key, has_secret, has_foreign;
};

/* A rotated log, such as app.log.1 or app.log-20250101.gz. */
static bool is_old_log(const char *name)
{
	return matches_any(name, (const char *const[]){"*[._]log", "*[._]log[.-][0-9]*", NULL});
}

/* A script that is given to its interpreter may have any name and mode. */
static bool is_code(const struct draft *draft, const FTSENT *entry, unsigned use)
{
	const char *script = draft->argv[1] ? basename(draft->argv[1]) : "";

	if (use & ACCESS_WRITE)
		return use & ACCESS_EXEC;
	return (S_ISREG(entry->fts_statp->st_mode) && entry->fts_statp->st_mode & S_IXUSR) ||
	       (use && (matches_any(entry->fts_name, code_names) || strcmp(entry->fts_name, script) == 0));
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

	bool is_secret = is_secret_file(entry->fts_path);

	contents->has_code |= is_code(draft, entry, use);
	contents->has_key |= !(use & ACCESS_WRITE) && is_secret;
	contents->has_secret |= is_secret || (!use && S_ISREG(status->st_mode) && !(status->st_mode & S_IROTH));
	contents->written += (use & ACCESS_WRITE) != 0;
	contents->others += !(use & ACCESS_WRITE) && !is_old_log(entry->fts_name);
}

/* A folder that is gone by now has held only what the daemon made. Content may belong to whoever deploys it. */
static struct contents survey(struct draft *draft, char *directory, unsigned access)
{
	FTS *tree = fts_open((char *[]){directory, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
	struct contents contents = {.has_foreign = !tree};
	struct stat status = {0};
	unsigned count = 0;

	for (FTSENT *entry;
	     tree && (count || stat(directory, &status) == 0) && count++ < ENTRY_LIMIT && (entry = fts_read(tree));)
		take_entry(draft, &contents, entry, access == ACCESS_READ ? status.st_uid : 0);
	if (tree)
		fts_close(tree);
	return contents;
}

static enum decision decide(struct draft *draft, char *directory, unsigned access)
{
	static const char *const of_others[] = {
	        "/etc/default", "/etc/ssl", "/etc/security", "/run/systemd*", "/run/user/*", "/var/log/journal*", NULL};

	if (is_shared_directory(directory) || matches_any(directory, of_others) ||
	    file_review_reason(draft, directory, access))
		return IS_NOT_OWN;

	struct contents contents = survey(draft, directory, access);

	if (access == ACCESS_READ)
		return contents.has_foreign || contents.has_secret ? IS_NOT_OWN : IS_OWN;
	if (contents.has_foreign || contents.has_code || lies_below(draft->new_file, directory) ||
	    (contents.others && contents.written < FILES_FOR_STATE && !matches_any(directory, state_names)))
		return IS_NOT_OWN;
	return contents.has_key ? IS_OWN_WITH_KEY : IS_OWN;
}

static bool is_decided_own(struct draft *draft, struct trie *decisions, char *directory, unsigned access)
{
	enum decision decision = *trie_value(&draft->workspace, decisions, directory, strlen(directory));

	if (decision == UNDECIDED) {
		decision = decide(draft, directory, access);
		*trie_value(&draft->workspace, decisions, directory, strlen(directory)) = decision;
	}
	return decision != IS_NOT_OWN;
}

const char *daemon_folder_review(struct draft *draft, struct trie *decisions, const char *path, size_t length)
{
	return *trie_value(&draft->workspace, decisions, path, length) == IS_OWN_WITH_KEY
	               ? "it can read and change a likely secret in this directory at any time; better move that out."
	               : NULL;
}

size_t package_length(const char *path)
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
