/* Drafts the rules on files, for one kind of access at a time. */
#include "policy/tools/authoring/draft_steps.h"
#include "policy/tools/authoring/pattern_text.h"

#include <sys/stat.h>

#define FIXED_NAME_LENGTH 3

/* The strongest access to the file. To make a directory that exists changes nothing, so it is no reason for a write. */
static unsigned kind_of(const struct request *request, const struct path *path)
{
	enum operation_id operation = request->acts[0].operation;

	if (path->resolved[0] != '/' || needs_call_rule(request) || !path->access)
		return 0;
	if (operation == OP_mkdir && path->state != PATH_MISSING)
		return ACCESS_LOOKUP;
	if (path->access & (ACCESS_WRITE | ACCESS_EXEC))
		return path->access & ACCESS_WRITE ? ACCESS_WRITE : ACCESS_EXEC;
	return operation == OP_open || operation == OP_getdents ? ACCESS_READ : ACCESS_LOOKUP;
}

/* A look-up, such as stat, gets a rule on that call alone, because @path-read would also permit reading the file. */
static struct drafted_grant grant_for(struct draft *draft, const struct request *request, const struct path *path,
                                      unsigned kind)
{
	const struct spelling *classic = call_spelling(operation_info(request->acts[0].operation)->classic);

	if (kind == ACCESS_LOOKUP && spelling_arguments(classic)[0].kind == VALUE_PATH)
		return (struct drafted_grant){.topic = TOPIC_LOOKUP,
		                              .head = workspace_format(&draft->workspace, "%s(", classic->name)};

	const char *review = file_review_reason(draft, path->resolved, kind);
	if (kind == ACCESS_WRITE)
		return (struct drafted_grant){.topic = TOPIC_WRITE, .head = "@path-write(", .review = review};
	if (kind == ACCESS_EXEC)
		return (struct drafted_grant){.topic = TOPIC_EXEC, .head = "@path-exec(", .review = review};
	return (struct drafted_grant){.topic = TOPIC_READ, .head = "@path-read(", .review = review};
}

/*
 * Whether a symbolic link lies on the path. A pattern is resolved at launch, so one that names a link which the program
 * left behind would grant the link's target.
 */
static bool has_link(const char *path, size_t length, bool with_last)
{
	char start[PATH_MAX];
	struct stat status;

	for (size_t end = 1; end <= length && !starts_with(path, "/proc/"); end++) {
		if (end < length ? path[end] != '/' : !with_last)
			continue;
		memcpy(start, path, end);
		start[end] = '\0';
		if (lstat(start, &status) == 0 && S_ISLNK(status.st_mode))
			return true;
	}
	return false;
}

const char *socket_pattern(struct draft *draft, const char *path)
{
	struct shape shape;

	shape_of(draft, path, &shape);
	return shape_pattern(&draft->workspace, &shape, has_link(shape.path, shape.length, true));
}

/*
 * A staging directory is filled under a random name and then renamed into place. That rename is refused if only a
 * regular expression permits reading its contents. So it also gets a wildcard pattern, for reading alone, if enough of
 * its name is fixed.
 */
static void grant_staging(struct draft *draft, struct shape *shape)
{
	size_t fixed = 0;

	for (size_t at = shape->length; shape->path[--at] != '/';)
		fixed += !shape->open[at];
	shape->is_staged = false;
	if (fixed >= FIXED_NAME_LENGTH)
		add_grant(draft, (struct drafted_grant){.topic = TOPIC_READ,
		                                        .head = "@path-read(",
		                                        .item = shape_pattern(&draft->workspace, shape, false)});
}

/* A process's cgroup is named for its unit, its session or its container. */
static const char *cgroup_pattern(struct draft *draft, const struct path *path)
{
	const char *name = strrchr(path->resolved, '/');

	if (!starts_with(path->resolved, "/sys/fs/cgroup/") || S_ISDIR(path->type))
		return NULL;
	return literal_pattern(&draft->workspace, "/sys/fs/cgroup/**", name, strlen(name));
}

static size_t folder_for(struct draft *draft, struct file_grouping *grouping, const char *path)
{
	size_t grouped = grouping_find(grouping, path);
	size_t own =
	        draft->service.is_daemon ? daemon_folder(draft, &grouping->own_folders, path, grouping->access) : 0;

	return grouped && own ? smaller(grouped, own) : grouped ?: own;
}

static void grant_file(struct draft *draft, struct file_grouping *grouping, const struct resolved_call *call,
                       const struct request *request, const struct path *path)
{
	struct drafted_grant grant = grant_for(draft, request, path, grouping->access);
	struct shape shape;

	/* Python does without its cache, and a daemon that could write one could change its own code. */
	if (draft->service.is_daemon && grouping->access == ACCESS_WRITE && strstr(path->resolved, "/__pycache__")) {
		size_t length = strstr(path->resolved, "/__pycache__") + strlen("/__pycache__") - path->resolved;
		const char *cache =
		        tree_pattern(&draft->workspace, workspace_copy(&draft->workspace, path->resolved, length));

		add_statement(draft, TOPIC_CALLS,
		              workspace_format(&draft->workspace, "@path-write(%s):errno(ENOENT)", cache), NULL);
		return;
	}
	grant.until = trigger_for(draft, call, request);
	if (grouping->access != ACCESS_WRITE && (grant.item = cgroup_pattern(draft, path))) {
		add_grant(draft, grant);
		return;
	}
	shape_of(draft, path->resolved, &shape);

	size_t directory =
	        grant.review || grouping->access == ACCESS_EXEC ? 0 : folder_for(draft, grouping, path->resolved);
	if (directory && directory <= shape.length) {
		shape.length = directory;
		shape.is_tree = true;
		grant.review = daemon_folder_review(draft, &grouping->own_folders, path->resolved, directory);
	}

	/* The next run may find other names in a directory that it lists, so the pattern covers them all. */
	size_t listed = shape.is_tree ? 0 : listed_directory(draft, request);
	if (listed) {
		shape.length = listed;
		shape.is_listing = true;
	}
	if (grouping->wildcards_only && !shape.is_tree && !listed && !memchr(shape.open, true, shape.length))
		return;

	bool is_lookup = grant.topic == TOPIC_LOOKUP, is_link = S_ISLNK(path->type) && !shape.is_tree;
	bool never_follow = (is_link && !is_lookup) || has_link(shape.path, shape.length, !is_lookup || shape.is_tree);
	/*
	 * Landlock ties a directory's rule to its inode, which is lost if the program creates the directory again. For
	 * a regular expression it uses the parent directory, which stays.
	 */
	bool is_made_again = shape.is_tree && grouping->access == ACCESS_WRITE &&
	                     !memchr(shape.open, true, shape.length) &&
	                     *trie_value(&draft->workspace, &draft->replaced, shape.path, shape.length);

	grant.item = shape_pattern(&draft->workspace, &shape, never_follow || is_made_again);
	add_grant(draft, grant);
	if (shape.is_staged && shape.is_tree && !never_follow)
		grant_staging(draft, &shape);
}

void grant_files(struct draft *draft, unsigned access, bool wildcards_only)
{
	/* Not on the stack: the workspace keeps pointers to the tries' vectors until it is freed. */
	struct file_grouping *grouping = NEW(&draft->workspace, struct file_grouping);
	struct request request;

	*grouping = (struct file_grouping){.workspace = &draft->workspace,
	                                   .access = access,
	                                   .wildcards_only = wildcards_only,
	                                   .policy = draft->new_file};
	for (int counted = 0; counted < 2; counted++)
		for (size_t i = 0; i < draft->needs.count; i++) {
			unsigned count = resolved_call_request(draft_need(draft, i), &request) ? request.path_count : 0;

			for (const struct path *path = request.paths; path < request.paths + count; path++)
				if (kind_of(&request, path) == access && counted)
					grant_file(draft, grouping, draft_need(draft, i), &request, path);
				else if (kind_of(&request, path) == access)
					grouping_add(grouping, path->resolved);
		}
}

void grant_given_folders(struct draft *draft)
{
	for (uint32_t i = 0; i < draft->given_folders.count; i++) {
		const struct given_folder *folder = (struct given_folder *)draft->given_folders.items + i;
		const char *head = folder->is_writable ? "@path-write(" : "@path-read(";
		const char *item = folder->is_file
		                           ? literal_pattern(&draft->workspace, "", folder->path, strlen(folder->path))
		                           : tree_pattern(&draft->workspace, folder->path);

		add_grant(draft, (struct drafted_grant){.topic = folder->is_writable ? TOPIC_WRITE : TOPIC_READ,
		                                        .head = head,
		                                        .item = item});
	}
}
