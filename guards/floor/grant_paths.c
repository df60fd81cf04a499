/*
 * From the patterns of permitting clauses to Landlock's rules. A rule binds to an inode and holds for all below it, so
 * whatever may be replaced, or is not there yet, is granted by the directory above.
 */
#include "base/raw.h"
#include "guards/floor/landlock_state.h"
#include "policy/eval/pattern.h"
#include "policy/paths/naming.h"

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
	bool is_narrow; /* nothing widens that does not have to */
	bool is_base;   /* the rule is the base's */
};

static bool is_within(struct bytes path, const char *directory)
{
	size_t length = strlen(directory);

	return path.length >= length && memcmp(path.start, directory, length) == 0 &&
	       (path.length == length || path.start[length] == '/');
}

static const char *as_string(struct bytes path, char name[PATH_MAX])
{
	size_t length = smaller(path.length, PATH_MAX - 1);

	memcpy(name, path.start, length);
	name[length] = '\0';
	return length ? name : "/";
}

/* Returns false if there is nothing of that name that this user can reach. */
static bool grant_existing(struct landlock *landlock, struct bytes path, unsigned rights, int flags)
{
	char name[PATH_MAX];
	const struct granted *known = granted_find(landlock, path);

	if (!flags && known && rights && !(rights & ~known->rights))
		return true;

	int fd = open(as_string(path, name), O_PATH | O_CLOEXEC | flags);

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

static void widen_to(const struct path_grant *grant, struct bytes directory, unsigned rights)
{
	if (!rights)
		return;
	grant->clause->fit = larger(grant->clause->fit, FIT_DIRECTORY);
	while (!grant_directory(grant->landlock, directory, rights) && directory.length)
		directory = path_above(directory);
}

/* What the program may make itself has to be granted by the directory above, even where nothing else widens. */
static void grant_missing(const struct path_grant *grant, struct bytes path)
{
	if (!grant->is_narrow || grant->rights & FILE_NAMES)
		widen_to(grant, path_above(path), grant->rights);
	else
		grant->landlock->misses_paths |= !grant->is_base;
}

static void grant_single(const struct path_grant *grant, struct bytes path)
{
	char name[PATH_MAX];
	struct stat status;
	unsigned rights = grant->rights;
	struct bytes directory = path_above(path);
	/* The disks are there too, so nothing widens to /dev: not even /dev/stdout, when it leads to an ordinary file.
	 */
	bool is_among_devices =
	        rights & FILE_CONTENTS && is_within(directory, "/dev") && !is_within(directory, "/dev/shm");

	if (!(rights & ~granted_rights_at(grant->landlock, directory.start, directory.length))) {
		grant->clause->fit = larger(grant->clause->fit, FIT_DIRECTORY);
	} else if (fstatat(AT_FDCWD, as_string(path, name), &status, is_among_devices ? AT_SYMLINK_NOFOLLOW : 0) < 0) {
		if (is_among_devices)
			grant->landlock->misses_paths = true;
		else
			grant_missing(grant, path);
	} else if (S_ISLNK(status.st_mode)) {
		return; /* what it leads to has a pattern of its own */
	} else if (S_ISDIR(status.st_mode)) {
		/* An open for writing can make a nameless file in it. */
		widen_to(grant, path, rights & FILE_WRITE ? rights & ~FILE_NAMES : rights & FILE_LIST);
		widen_to(grant, directory,
		         rights & (FILE_REMOVE_DIRECTORY | FILE_MAKE_DIRECTORY) ? rights & FILE_NAMES : 0);
	} else if (is_among_devices || S_ISCHR(status.st_mode) || S_ISBLK(status.st_mode)) {
		grant_existing(grant->landlock, path, rights & FILE_CONTENTS, 0);
	} else if (grant->is_narrow) {
		grant_existing(grant->landlock, path, rights & FILE_CONTENTS, 0);
		widen_to(grant, directory, rights & FILE_NAMES);
	} else {
		widen_to(grant, directory, rights);
	}
}

static void grant_tree(const struct path_grant *grant, struct bytes path)
{
	char name[PATH_MAX];

	if (grant_directory(grant->landlock, path, grant->rights))
		return;
	if (access(as_string(path, name), F_OK) == 0)
		grant_single(grant, path);
	else
		grant_missing(grant, path);
}

/* The base's one wildcard within a name stands for this file. To widen it would open all of /etc to every whitelist. */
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
}

/* Those of detox itself close at exec. */
static void grant_descriptor(const struct path_grant *grant, const struct pattern *pattern, const char *number)
{
	char name[sizeof DESCRIPTOR_DIRECTORY + NAME_MAX + 1];
	struct text text = TEXT_OVER(name);
	int fd = name_number(number, strlen(number));
	struct stat status;

	text_format(&text, DESCRIPTOR_DIRECTORY "/%s", number);
	if (fd >= 0 && pattern_matches(grant->landlock->floor->policy, pattern, (struct bytes){name, text.length}) &&
	    fcntl(fd, F_GETFD) == 0 && fstat(fd, &status) == 0)
		ruleset_add_file(grant->landlock, fd,
		                 grant->rights & (S_ISDIR(status.st_mode) ? FILE_LIST : FILE_CONTENTS));
}

/* /dev/stdout and its kin lead to whatever is open. Only what is open now can be known. */
static void grant_descriptors(const struct path_grant *grant, const struct pattern *pattern, struct bytes literal)
{
	char name[PATH_MAX];

	grant->landlock->names_descriptors = true;
	if (!pattern->tail_length) {
		grant_descriptor(grant, pattern, basename(as_string(literal, name)));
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

static void grant_pattern(const struct path_grant *grant, const struct test *test)
{
	const struct policy_image *policy = grant->landlock->floor->policy;
	struct bytes literal = {image_string(policy, test->pattern.literal), test->pattern.literal_length};
	bool is_whole = test->kind != TEST_REGEX && !test->pattern.tail_length;

	if (test->kind == TEST_LINK_PATTERN) {
		grant_descriptors(grant, &test->pattern, literal);
	} else if (is_within(literal, DESCRIPTOR_DIRECTORY) && literal.length == strlen(DESCRIPTOR_DIRECTORY)) {
		widen_to(grant, (struct bytes){literal.start, strlen("/proc")}, grant->rights & FILE_LIST);
	} else if ((literal.length && literal.start[0] != '/') || is_within(literal, DESCRIPTOR_DIRECTORY)) {
		return; /* an abstract socket, or a file that has no name */
	} else if (is_within(literal, "/proc")) {
		/* Its other inodes come and go with the kernel's caches. */
		widen_to(grant, (struct bytes){literal.start, strlen("/proc")}, grant->rights);
	} else if (is_whole) {
		grant_single(grant, (struct bytes){literal.start, literal.length == 1 ? 0 : literal.length});
	} else if (pattern_is_tree(policy, &test->pattern)) {
		grant_tree(grant, literal);
	} else if (grant->is_base) {
		grant_musl_search_path(grant, literal);
	} else {
		grant->clause->fit = larger(grant->clause->fit, FIT_DIRECTORY);
		grant_tree(grant, path_above(literal));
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
	if (!landlock->misses_queues)
		ruleset_add_file(landlock, fd, FILE_READ | FILE_WRITE);
}

void grant_paths(struct landlock *landlock)
{
	const struct policy_image *policy = landlock->floor->policy;

	if (!(landlock->wanted.files & FILE_REFER))
		grant_directory(landlock, (struct bytes){"", 0}, FILE_REFER);
	grant_queues(landlock);
	for (uint32_t index = 1; index < policy->sections[SECTION_CLAUSES].count; index++) {
		const struct clause *clause = image_clause(policy, index);
		bool is_base = image_rule(policy, clause->rule)->origin == ORIGIN_BASE;
		const struct path_grant grant = {landlock, &landlock->clauses[index],
		                                 landlock->clauses[index].rights & landlock->held.files,
		                                 is_base || landlock->floor->mode == FLOOR_STRICT, is_base};

		if (!grant.rights || !clause_permits(policy, clause))
			continue;
		if (clause->key)
			grant_test(&grant, image_test(policy, clause->key));
		for (uint32_t test = clause->tests; test; test = image_test(policy, test)->next)
			grant_test(&grant, image_test(policy, test));
	}
}
