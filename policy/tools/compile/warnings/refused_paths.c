/*
 * Looks at each refused path on this host, and warns if the rule refuses a directory but not its contents, or if a
 * symbolic link in it leads to a file that is permitted.
 */
#include "policy/describe/call.h"
#include "policy/tools/compile/literal_paths.h"
#include "policy/tools/compile/warnings/path_examples.h"
#include "policy/tools/compile/warnings/warnings.h"
#include "policy/tools/compile/written_call.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>

/* The budget of the search for symbolic links, over all rules. Reading one directory entry costs 1. */
#define RUN_BUDGET 4000
#define CHECK_BUDGET 400000
#define DIRECTORY_COST 20
#define LINK_COST 20
#define LINKS_PER_PATTERN 5
#define QUOTE_LIMIT 400

/* A directory that is still to be listed for a refusal. */
struct pending {
	const struct refusal *refusal;
	struct bytes path;
	const char *link; /* the symbolic link that the path passes through, or NULL */
};

struct scan {
	struct compiler *compiler;
	struct vector queue; /* of struct pending: breadth first, so that one deep tree cannot use up the budget */
	struct trie trees;   /* the starts of the refusing patterns that have a wildcard */
	struct trie targets; /* the targets of links that have been warned of */
	uint8_t *warnings;   /* how many each refusal has had */
	bool *is_lone;       /* for each refusal: it has been found to match a directory but not its contents */
	long budget;
};

static const struct pattern *pattern_of(const struct scan *scan, const struct refusal *refusal)
{
	return &image_test(scan->compiler->image, refusal->clause.key)->pattern;
}

static struct bytes literal_of(const struct scan *scan, const struct refusal *refusal)
{
	const struct pattern *pattern = pattern_of(scan, refusal);

	return (struct bytes){image_string(scan->compiler->image, pattern->literal), pattern->literal_length};
}

/* The kinds of access to a file's contents that the clause refuses at a written pattern. */
static unsigned refused_access(const struct compiler *compiler, const struct refusal *refusal)
{
	const struct clause *clause = &refusal->clause;

	if (!key_term(compiler, clause->key) || written_rule(compiler, clause->rule)->include)
		return 0;
	return refused_contents(refusal);
}

static bool lies_in(struct bytes path, const char *directory)
{
	size_t length = strlen(directory);

	return path.length >= length && memcmp(path.start, directory, length) == 0 &&
	       (path.length == length || path.start[length] == '/');
}

/*
 * The directories that are not searched. The kernel's symbolic links have no fixed target. Those of installed packages
 * are many, and lead to no secret.
 */
static bool is_passed_over(struct bytes path)
{
	return lies_in(path, "/proc") || lies_in(path, "/sys") || lies_in(path, "/dev") || lies_in(path, "/usr");
}

static bool is_directory(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

/* Whether the open is permitted, and if `before` is not 0, by a rule before that one. */
static bool is_permitted(const struct compiler *compiler, const char *path, int flags, uint32_t before)
{
	struct written_call written = {
	        .call = CALL_openat, .arguments = {AT_FDCWD, (uintptr_t)path, flags}, .program = ""};
	struct verdict verdict;

	return judge_written_call(compiler, &written, &verdict) == 0 && action_permits(verdict.action) &&
	       (!before || (verdict.rule && verdict.rule < before));
}

/* Whether `path`, which is the link or lies below it, may be opened in a way that is refused, and no earlier rule
 * permits the link itself. */
static bool leads_out(const struct compiler *compiler, const struct refusal *refusal, const char *path,
                      const char *link, bool writes)
{
	int flags = writes ? O_WRONLY : O_RDONLY;

	return refused_access(compiler, refusal) & (writes ? ACCESS_WRITE : ACCESS_READ) &&
	       is_permitted(compiler, path, flags, 0) &&
	       !is_permitted(compiler, link, flags | O_NOFOLLOW, refusal->clause.rule);
}

/* The refusal's own rule, with the target in the place of its pattern. */
static const char *rule_for(struct compiler *compiler, const struct refusal *refusal, struct bytes target)
{
	struct workspace *workspace = &compiler->workspace;
	struct statement rule = *written_rule(compiler, refusal->clause.rule)->statement;
	struct term subject = *refusal->subject;
	size_t size = 5 * target.length + sizeof "/*";
	struct text pattern = text_over(workspace_take(workspace, size), size);

	print_literal(&pattern, target.start, target.length);
	text_string(&pattern, is_directory(workspace_copy(workspace, target.start, target.length)) ? "/*" : "");
	subject.children = term_new(workspace, TERM_STRING, subject.location, pattern.bytes);
	subject.next = NULL;
	if (!refusal->clause.by_access)
		subject.text =
		        refusal->clause.tests && refusal->clause.access & ACCESS_WRITE ? "@path-write" : "@path-any";
	rule.subjects = &subject;
	return quote_statement(compiler, &rule, QUOTE_LIMIT);
}

static void examine_link(struct scan *scan, const struct refusal *refusal, struct bytes path, const char *link)
{
	struct compiler *compiler = scan->compiler;
	uint8_t *warnings = &scan->warnings[refusal - refusal_at(compiler, 0)];

	if (*warnings > LINKS_PER_PATTERN)
		return;
	scan->budget -= LINK_COST;

	struct bytes target = resolve_literal(compiler, path, false, false).target;
	if (!target.length || is_passed_over(target) ||
	    pattern_matches(compiler->image, pattern_of(scan, refusal), target) ||
	    !(leads_out(compiler, refusal, path.start, link, false) ||
	      leads_out(compiler, refusal, path.start, link, true)) ||
	    (*trie_value(&compiler->workspace, &scan->targets, target.start, target.length))++)
		return;

	struct location location = key_term(compiler, refusal->clause.key)->location;
	if (++*warnings > LINKS_PER_PATTERN)
		WARN_ALWAYS(compiler, location, "more symbolic links lead out of what this refuses");
	else
		WARN_ALWAYS(compiler, location,
		            "the symbolic link %s leads out of what this refuses, and a rule judges the target; add %s",
		            link, rule_for(compiler, refusal, target));
}

static void enqueue(struct scan *scan, const struct refusal *refusal, struct bytes path, const char *link)
{
	if (!is_passed_over(path))
		*VECTOR_ADD(&scan->compiler->workspace, &scan->queue, struct pending) =
		        (struct pending){refusal, path, link};
}

static void warn_of_lone_directory(struct compiler *compiler, const struct refusal *refusal)
{
	WARN_ALWAYS(compiler, key_term(compiler, refusal->clause.key)->location,
	            "this refuses the directory alone; end it with /* to refuse what it holds");
}

/* For a directory that a pattern with wildcards matches. Warns unless some pattern refuses all that it holds. */
static void examine_directory(struct scan *scan, const struct refusal *refusal, struct bytes path)
{
	struct compiler *compiler = scan->compiler;
	bool *is_lone = &scan->is_lone[refusal - refusal_at(compiler, 0)];

	if (*is_lone || (!refusal->clause.by_access && refusal->clause.tests) ||
	    pattern_below(compiler->image, pattern_of(scan, refusal), path).all)
		return;
	for (uint32_t i = 0; i < compiler->refusals.count; i++) {
		const struct refusal *other = refusal_at(compiler, i);

		if (--scan->budget <= 0 ||
		    (other->clause.key && pattern_below(compiler->image, pattern_of(scan, other), path).all))
			return;
	}
	*is_lone = true;
	warn_of_lone_directory(compiler, refusal);
}

/* Whether the link's target is a directory in which the pattern may match less than it does under the link's name. */
static bool leads_to_other_directory(struct scan *scan, const struct pattern *pattern, struct bytes link)
{
	const struct policy_image *image = scan->compiler->image;

	scan->budget -= LINK_COST;
	if (!is_directory(link.start))
		return false;

	struct bytes target = resolve_literal(scan->compiler, link, false, false).target;
	struct residue named = pattern_below(image, pattern, link), real = pattern_below(image, pattern, target);

	return !is_passed_over(target) && !residue_within(&named, &real);
}

/* A link in the middle of a pattern is followed, but no second one behind it, so the search cannot go in circles. */
static void examine_entry(struct scan *scan, struct pending parent, struct bytes path, unsigned type)
{
	const struct policy_image *image = scan->compiler->image;
	const struct pattern *pattern = pattern_of(scan, parent.refusal);
	bool matches = pattern_matches(image, pattern, path);

	if (matches && (type == DT_LNK || parent.link)) {
		examine_link(scan, parent.refusal, path, parent.link ?: path.start);
		return;
	}
	if (matches)
		examine_directory(scan, parent.refusal, path);
	if (!pattern_below(image, pattern, path).some)
		return;
	if (type == DT_DIR)
		enqueue(scan, parent.refusal, path, parent.link);
	else if (type == DT_LNK && !parent.link && leads_to_other_directory(scan, pattern, path))
		enqueue(scan, parent.refusal, path, path.start);
}

static void list_directory(struct scan *scan, struct pending pending)
{
	struct compiler *compiler = scan->compiler;
	DIR *directory = directory_was_missing(compiler, pending.path)
	                         ? NULL
	                         : opendir(join_path(compiler, pending.path, BYTES("")).start);
	struct stat status;

	if (!directory)
		return;
	scan->budget -= DIRECTORY_COST;

	/* In a sticky directory such as /tmp, anyone can make a link, so it says nothing of what the rule protects. */
	bool is_public = fstat(dirfd(directory), &status) == 0 && status.st_mode & S_ISVTX;
	for (const struct dirent *entry; !is_public && --scan->budget > 0 && (entry = readdir(directory));) {
		unsigned type = entry->d_type;

		if (type == DT_UNKNOWN && fstatat(dirfd(directory), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0)
			type = IFTODT(status.st_mode);
		if ((type == DT_DIR || type == DT_LNK || pending.link) && strcmp(entry->d_name, ".") != 0 &&
		    strcmp(entry->d_name, "..") != 0)
			examine_entry(
			        scan, pending,
			        join_path(compiler, pending.path, (struct bytes){entry->d_name, strlen(entry->d_name)}),
			        type);
	}
	closedir(directory);
}

/* The directory in which a pattern's first wildcard stands. */
static struct bytes top_of(const struct scan *scan, const struct refusal *refusal)
{
	const uint16_t *tails = image_section(scan->compiler->image, SECTION_TAILS);
	const uint16_t *tail = tails + pattern_of(scan, refusal)->tail;
	struct bytes top = literal_of(scan, refusal);

	if (tail[0] != STEP_OPTION || tail[1] != '/')
		top.length = (const char *)memrchr(top.start, '/', top.length) - top.start;
	return top;
}

/*
 * A final slash says that a directory is meant. Otherwise the pattern's last name is looked for in the home and the
 * working directory, which the search may never reach from a pattern that starts at the root.
 */
static void guess_directories(struct scan *scan, const struct refusal *refusal)
{
	struct compiler *compiler = scan->compiler;
	const char *text = key_term(compiler, refusal->clause.key)->text, *name = strrchr(text, '/');
	const char *places[] = {getenv("HOME"), "."};
	char buffer[PATH_MAX];
	struct outline outline;

	if (!name || strchr(name, '*') || scan->budget <= 0)
		return;
	if (!name[1]) {
		outline_pattern(&outline, compiler->image, pattern_of(scan, refusal));
		if (outline.count)
			examine_directory(scan, refusal, outline_example(&outline, buffer));
		return;
	}
	for (size_t i = 0; i < COUNT(places) && !top_of(scan, refusal).length; i++) {
		scan->budget -= LINK_COST;
		if (!places[i] || !realpath(workspace_format(&compiler->workspace, "%s%s", places[i], name), buffer))
			continue;

		struct bytes path = {buffer, strlen(buffer)};

		if (is_directory(buffer) && pattern_matches(compiler->image, pattern_of(scan, refusal), path))
			examine_directory(scan, refusal, path);
	}
}

static void start_tree(struct scan *scan, const struct refusal *refusal)
{
	struct bytes top = top_of(scan, refusal);

	*trie_value(&scan->compiler->workspace, &scan->trees, top.start, top.length) = true;
	/* No link can lead out of a pattern that matches every path. */
	if (pattern_below(scan->compiler->image, pattern_of(scan, refusal), BYTES("")).all)
		return;
	guess_directories(scan, refusal);
	if (refused_access(scan->compiler, refusal) != ACCESS_EXEC &&
	    (scan->compiler->wants_advice || (top.length && !bytes_equal(top, BYTES("/etc")))))
		enqueue(scan, refusal, top, NULL);
}

static void lint_lone_directory(struct scan *scan, const struct refusal *refusal)
{
	struct compiler *compiler = scan->compiler;
	const struct term *term = key_term(compiler, refusal->clause.key);
	struct bytes path = literal_of(scan, refusal);
	size_t length = strlen(term->text);

	if ((refusal->clause.by_access || !refusal->clause.tests) &&
	    ((length && term->text[length - 1] == '/') || is_directory(path.start)) &&
	    !*trie_value(&compiler->workspace, &scan->trees, path.start, path.length > 1 ? path.length : 0))
		warn_of_lone_directory(compiler, refusal);
}

/* Warns once of each pattern that has a directory in the queue from `first` on. */
static void warn_of_unsearched(struct scan *scan, uint32_t first)
{
	struct compiler *compiler = scan->compiler;
	struct trie *warned = NEW(&compiler->workspace, struct trie);

	for (uint32_t i = first; i < scan->queue.count; i++) {
		uint32_t key = ((struct pending *)scan->queue.items)[i].refusal->clause.key;

		if (!(*trie_value(&compiler->workspace, warned, (const char *)&key, sizeof key))++)
			WARN(compiler, key_term(compiler, key),
			     "this refuses too many files to search them all for symbolic links; the target of a link "
			     "that leads elsewhere is not refused");
	}
}

void lint_refused_paths(struct compiler *compiler)
{
	/* Not on the stack: the workspace keeps pointers to the vectors until it is freed. */
	struct scan *scan = NEW(&compiler->workspace, struct scan);
	const struct refusal *first = refusal_at(compiler, 0), *end = first + compiler->refusals.count;

	scan->compiler = compiler;
	scan->budget = compiler->wants_advice ? CHECK_BUDGET : RUN_BUDGET;
	scan->is_lone = workspace_take(&compiler->workspace, compiler->refusals.count);
	scan->warnings = workspace_take(&compiler->workspace, compiler->refusals.count);
	for (const struct refusal *refusal = first; refusal < end; refusal++)
		if (refused_access(compiler, refusal) && pattern_of(scan, refusal)->tail_length)
			start_tree(scan, refusal);
	for (const struct refusal *refusal = first; refusal < end; refusal++)
		if (refused_access(compiler, refusal) && !pattern_of(scan, refusal)->tail_length)
			lint_lone_directory(scan, refusal);
	for (uint32_t i = 0; i < scan->queue.count; i++) {
		list_directory(scan, ((struct pending *)scan->queue.items)[i]);
		if (scan->budget <= 0) {
			warn_of_unsearched(scan, i);
			return;
		}
	}
}
