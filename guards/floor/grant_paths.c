/*
 * From the patterns of permitting clauses to Landlock's rules. A rule binds to an inode and holds for all below it, so
 * whatever may be replaced, or is not there yet, is granted by the directory above.
 */
#include "base/raw.h"
#include "guards/floor/landlock_state.h"
#include "policy/core/eval/pattern.h"
#include "policy/core/paths/naming.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/utsname.h>
#include <unistd.h>

#define DESCRIPTOR_DIRECTORY "/proc/self/fd"
#define MQUEUE_MAGIC 0x19800202

/* The pattern at hand. */
struct path_grant {
	struct landlock *landlock;
	struct clause_grant *clause;
	unsigned rights;
	bool is_narrow; /* a file is granted itself wherever that is possible, and not by its directory */
	bool is_exact;  /* the pattern is the clause's key, and names one file or a whole directory */
	bool is_base;   /* the rule is the base's */
};

static uint32_t clause_index(const struct path_grant *grant)
{
	return grant->clause - grant->landlock->clauses;
}

/* Returns false if there is nothing of that name that this user can reach. */
static bool grant_existing(struct landlock *landlock, struct bytes path, unsigned rights, int flags)
{
	char name[PATH_MAX];
	const struct granted *known = granted_find(landlock, path);

	if (!flags && known && rights && !(rights & ~known->rights))
		return true;

	int fd = open(path_as_string(path, name), O_PATH | O_CLOEXEC | flags);

	if (fd < 0) {
		if (errno == EMFILE || errno == ENFILE || errno == ENOMEM)
			landlock->error = -errno;
		return false;
	}
	ruleset_add_file(landlock, fd, rights);
	close(fd);
	granted_remember(landlock, (struct granted){path, rights, false});
	return true;
}

static bool grant_directory(struct landlock *landlock, struct bytes path, unsigned rights)
{
	const struct granted *known = granted_find(landlock, path);

	if (known && known->is_missing)
		return false;
	rights &= ~granted_rights_at(landlock, path.start, path.length);
	if (!rights || grant_existing(landlock, path, rights, O_DIRECTORY))
		return true;
	granted_remember(landlock, (struct granted){path, 0, true});
	return false;
}

static void grant_file(const struct path_grant *grant, struct bytes path)
{
	unsigned rights = grant->rights & FILE_CONTENTS;

	if (grant_existing(grant->landlock, path, rights, 0))
		region_add(
		        grant->landlock, path,
		        (struct region){.clause = clause_index(grant), .rights = rights, .is_exact = grant->is_exact});
}

/* Grants the region's rights on the directory, or on the nearest one above it that exists. */
static void grant_nearest(const struct path_grant *grant, struct bytes directory, struct region region)
{
	if (!region.rights)
		return;
	while (!grant_directory(grant->landlock, directory, region.rights) && directory.length)
		directory = parent_directory(directory);
	region.clause = clause_index(grant);
	region.is_tree = true;
	region_add(grant->landlock, directory, region);
}

static void widen_to(const struct path_grant *grant, struct bytes directory, unsigned rights)
{
	if (rights)
		grant->clause->fit = larger(grant->clause->fit, FIT_DIRECTORY);
	grant_nearest(grant, directory, (struct region){.rights = rights});
}

/* As widen_to(), for a path that cannot be granted itself. A strict floor later checks what else that lays open. */
static void fall_back_to(const struct path_grant *grant, struct bytes directory, unsigned rights, bool holds_the_file)
{
	if (rights)
		grant->clause->fit = larger(grant->clause->fit, FIT_DIRECTORY);
	grant_nearest(
	        grant, directory,
	        (struct region){.rights = rights, .is_fallback = grant->is_narrow, .holds_the_file = holds_the_file});
}

/*
 * The rights to make, remove or rename an existing path. Landlock checks them on the directory, so they reach all its
 * other entries too. A strict floor therefore grants them only to a rule that names such a call.
 */
static unsigned rights_on_name(const struct path_grant *grant)
{
	const struct clause *clause = image_clause(grant->landlock->floor->policy, clause_index(grant));

	return grant->is_narrow && (clause->by_access || clause->operation == OP_open) ? 0 : grant->rights & FILE_NAMES;
}

/* For a pattern that names a directory, without what is in it. */
static void grant_directory_itself(const struct path_grant *grant, struct bytes path)
{
	const struct clause *clause = image_clause(grant->landlock->floor->policy, clause_index(grant));
	unsigned rights = grant->rights;

	/* An open for writing, with O_TMPFILE, makes a nameless file in the directory. */
	if (rights & FILE_WRITE && !(grant->is_narrow && clause->by_access))
		fall_back_to(grant, path, rights & ~FILE_NAMES, false);
	else
		widen_to(grant, path, rights & FILE_LIST);
	if (rights & (FILE_REMOVE_DIRECTORY | FILE_MAKE_DIRECTORY))
		fall_back_to(grant, parent_directory(path), rights_on_name(grant), false);
}

/* A path that the program may create has to be granted by the directory above, even under a strict floor. */
static void grant_missing(const struct path_grant *grant, struct bytes path)
{
	if (!grant->is_narrow || grant->rights & FILE_NAMES)
		fall_back_to(grant, parent_directory(path), grant->rights, false);
	else
		grant->landlock->misses_paths |= !grant->is_base;
}

static void grant_single(const struct path_grant *grant, struct bytes path)
{
	char name[PATH_MAX];
	struct stat status;
	unsigned rights = grant->rights;
	struct bytes directory = parent_directory(path);
	/* /dev holds the disks, so it is never granted for the sake of one entry, not even for /dev/stdout. */
	bool is_among_devices =
	        rights & FILE_CONTENTS && path_is_within(directory, "/dev") && !path_is_within(directory, "/dev/shm");

	if (!(rights & ~granted_rights_at(grant->landlock, directory.start, directory.length))) {
		grant->clause->fit = larger(grant->clause->fit, FIT_DIRECTORY);
	} else if (fstatat(AT_FDCWD, path_as_string(path, name), &status, is_among_devices ? AT_SYMLINK_NOFOLLOW : 0) <
	           0) {
		if (is_among_devices)
			grant->landlock->misses_paths = true;
		else
			grant_missing(grant, path);
	} else if (S_ISLNK(status.st_mode)) {
		return; /* what it leads to has a pattern of its own */
	} else if (S_ISDIR(status.st_mode)) {
		grant_directory_itself(grant, path);
	} else if (is_among_devices || S_ISCHR(status.st_mode) || S_ISBLK(status.st_mode)) {
		grant_file(grant, path);
	} else if (grant->is_narrow) {
		grant_file(grant, path);
		fall_back_to(grant, directory, rights_on_name(grant), true);
	} else {
		widen_to(grant, directory, rights);
	}
}

/*
 * Landlock checks rmdir on the directory above, where the right also lets any other empty directory be removed. That
 * is not worth giving under a strict floor, on the root, or where a rule refuses it.
 */
static void grant_removal_of_tree(const struct path_grant *grant, struct bytes path)
{
	struct bytes above = parent_directory(path);

	if (grant->is_narrow || !grant->is_exact || !(grant->rights & FILE_REMOVE_DIRECTORY) || !above.length ||
	    granted_rights_at(grant->landlock, above.start, above.length) & FILE_REMOVE_DIRECTORY ||
	    may_refuse_below(grant->landlock, above, accesses_of(OP_rmdir)))
		return;
	grant->clause->grants_removal_above = true;
	grant_nearest(grant, above, (struct region){.rights = FILE_REMOVE_DIRECTORY});
}

static void grant_tree(const struct path_grant *grant, struct bytes path)
{
	char name[PATH_MAX];

	if (grant_directory(grant->landlock, path, grant->rights)) {
		region_add(grant->landlock, path,
		           (struct region){.clause = clause_index(grant),
		                           .rights = grant->rights,
		                           .is_tree = true,
		                           .is_exact = grant->is_exact});
		grant_removal_of_tree(grant, path);
	} else if (access(path_as_string(path, name), F_OK) == 0) {
		grant_single(grant, path);
	} else {
		grant_missing(grant, path);
	}
}

/* The base's "/etc/ld-musl-*" means one file. To grant its directory would open all of /etc to every whitelist. */
static void grant_musl_search_path(const struct path_grant *grant, struct bytes start)
{
	char name[PATH_MAX];
	struct text text = TEXT_OVER(name);
	struct utsname host = {0};

	uname(&host);
	text_bytes(&text, start.start, start.length);
	text_format(&text, "%s.path", host.machine);

	CLEANUP(raw_close) int fd = open(name, O_PATH | O_CLOEXEC);

	ruleset_add_file(grant->landlock, fd, grant->rights & FILE_CONTENTS);
	if (fd >= 0)
		region_add(grant->landlock, (struct bytes){name, text.length},
		           (struct region){.clause = clause_index(grant), .rights = grant->rights & FILE_CONTENTS});
}

/* A descriptor with FD_CLOEXEC is one of detox's, and the program will not have it. */
static void grant_descriptor(const struct path_grant *grant, const struct pattern *pattern, const char *number)
{
	char name[sizeof DESCRIPTOR_DIRECTORY + NAME_MAX + 1];
	struct text text = TEXT_OVER(name);
	int fd = name_number(number, strlen(number));
	struct stat status;

	text_format(&text, DESCRIPTOR_DIRECTORY "/%s", number);
	if (fd < 0 || !pattern_matches(grant->landlock->floor->policy, pattern, (struct bytes){name, text.length}) ||
	    fcntl(fd, F_GETFD) != 0 || fstat(fd, &status) < 0)
		return;

	unsigned rights = grant->rights & (S_ISDIR(status.st_mode) ? FILE_LIST : FILE_CONTENTS);
	unsigned inherited = rights_of_open(fcntl(fd, F_GETFL));

	ruleset_add_file(grant->landlock, fd, rights);
	/* What the program can do through the descriptor itself is no gain. */
	rights &= ~(inherited | (inherited & FILE_WRITE ? FILE_TRUNCATE : 0));
	region_add(
	        grant->landlock, (struct bytes){name, text.length},
	        (struct region){.clause = clause_index(grant), .rights = rights, .is_tree = S_ISDIR(status.st_mode)});
}

/* /dev/stdout, /dev/fd/N and the like lead to whatever is open. Only the files that are open now can be granted. */
static void grant_descriptors(const struct path_grant *grant, const struct pattern *pattern, struct bytes literal)
{
	char name[PATH_MAX];

	grant->landlock->names_descriptors = true;
	if (!pattern->tail_length) {
		grant_descriptor(grant, pattern, basename(path_as_string(literal, name)));
		return;
	}

	DIR *listing = opendir(DESCRIPTOR_DIRECTORY);

	for (const struct dirent *entry; listing && (entry = readdir(listing));)
		grant_descriptor(grant, pattern, entry->d_name);
	if (listing)
		closedir(listing);
}

bool pattern_is_tree(const struct policy_image *policy, const struct pattern *pattern)
{
	const uint16_t *tail = (const uint16_t *)image_section(policy, SECTION_TAILS) + pattern->tail;

	return pattern->tail_length && tail[0] == STEP_OPTION && tail[1] == '/';
}

static void grant_pattern(const struct path_grant *of_clause, const struct test *test)
{
	struct path_grant of_pattern = *of_clause, *grant = &of_pattern;
	const struct policy_image *policy = grant->landlock->floor->policy;
	struct bytes literal = {image_string(policy, test->pattern.literal), test->pattern.literal_length};
	bool is_whole = test->kind != TEST_REGEX && !test->pattern.tail_length;

	bool is_tree = test->kind != TEST_REGEX && pattern_is_tree(policy, &test->pattern);

	grant->is_exact =
	        (is_whole || is_tree) && test == image_test(policy, image_clause(policy, clause_index(grant))->key);
	if (test->kind == TEST_LINK_PATTERN) {
		grant_descriptors(grant, &test->pattern, literal);
	} else if (path_is_within(literal, DESCRIPTOR_DIRECTORY) && literal.length == strlen(DESCRIPTOR_DIRECTORY)) {
		widen_to(grant, (struct bytes){literal.start, strlen("/proc")}, grant->rights & FILE_LIST);
	} else if ((literal.length && literal.start[0] != '/') || path_is_within(literal, DESCRIPTOR_DIRECTORY)) {
		return; /* an abstract socket, or a file that has no name */
	} else if (path_is_within(literal, "/proc") && !(is_tree && literal.length == strlen("/proc"))) {
		/* A rule binds to an inode, and those below /proc come and go with the kernel's caches. */
		widen_to(grant, (struct bytes){literal.start, strlen("/proc")}, grant->rights);
	} else if (is_whole) {
		grant_single(grant, (struct bytes){literal.start, literal.length == 1 ? 0 : literal.length});
	} else if (is_tree) {
		grant_tree(grant, literal);
	} else if (grant->is_base) {
		grant_musl_search_path(grant, literal);
	} else {
		grant->clause->fit = larger(grant->clause->fit, FIT_DIRECTORY);
		grant_tree(grant, parent_directory(literal));
	}
}

static void grant_test(const struct path_grant *grant, const struct test *test)
{
	const struct policy_image *policy = grant->landlock->floor->policy;
	bool has_path = test->type == VALUE_PATH || test->type == VALUE_ADDRESS;

	if (test->kind == TEST_ALL || test->kind == TEST_ANY)
		for (uint32_t one = test->operand; one; one = image_test(policy, one)->next)
			grant_test(grant, image_test(policy, one));
	else if (has_path && (test->kind == TEST_PATTERN || test->kind == TEST_LINK_PATTERN ||
	                      (test->kind == TEST_REGEX && test->pattern.literal_length)))
		grant_pattern(grant, test);
}

/* To Landlock a message queue is a file, in a directory that can be granted only where it is mounted. */
static void grant_queues(struct landlock *landlock)
{
	if (landlock->floor->calls[CALL_mq_open].policy == END_KILL ||
	    !(landlock->held.files & (FILE_READ | FILE_WRITE)))
		return;

	CLEANUP(raw_close) int fd = open("/dev/mqueue", O_PATH | O_DIRECTORY | O_CLOEXEC);
	struct statfs status;

	landlock->misses_queues = fd < 0 || fstatfs(fd, &status) < 0 || status.f_type != MQUEUE_MAGIC;
	if (landlock->misses_queues)
		return;
	ruleset_add_file(landlock, fd, FILE_READ | FILE_WRITE);
	region_add(landlock, (struct bytes){"/dev/mqueue", strlen("/dev/mqueue")},
	           (struct region){.rights = FILE_READ | FILE_WRITE, .is_tree = true});
}

void grant_paths(struct landlock *landlock)
{
	const struct policy_image *policy = landlock->floor->policy;

	if (!(landlock->wanted.files & FILE_REFER))
		grant_directory(landlock, (struct bytes){"", 0}, FILE_REFER);
	if (!holds_files(landlock))
		return;
	grant_queues(landlock);
	for (uint32_t index = 1; index < policy->sections[SECTION_CLAUSES].count; index++) {
		const struct clause *clause = image_clause(policy, index);
		bool is_base = image_rule(policy, clause->rule)->origin == ORIGIN_BASE;
		const struct path_grant grant = {landlock,
		                                 &landlock->clauses[index],
		                                 landlock->clauses[index].rights & landlock->held.files,
		                                 is_base || landlock->floor->mode == FLOOR_STRICT,
		                                 false,
		                                 is_base};

		if (!grant.rights || !clause_permits(policy, clause))
			continue;
		if (clause->key)
			grant_test(&grant, image_test(policy, clause->key));
		for (uint32_t test = clause->tests; test; test = image_test(policy, test)->next)
			grant_test(&grant, image_test(policy, test));
	}
}
