/*
 * From the patterns of permitting clauses to Landlock's rules. A rule binds to an inode and holds for all below it, so
 * whatever may be replaced, or is not there yet, is granted by the folder above.
 */
#include "base/raw.h"
#include "guards/floor/ruleset.h"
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

#define DESCRIPTOR_FOLDER "/proc/self/fd"
#define MQUEUE_MAGIC 0x19800202

/* The pattern at hand. */
struct want {
	struct landlock *landlock;
	struct clause_grant *clause;
	unsigned rights;
	bool pins;    /* nothing widens that does not have to */
	bool is_base; /* the rule is the base's */
};

static bool is_within(struct bytes path, const char *folder)
{
	size_t length = strlen(folder);

	return path.length >= length && memcmp(path.start, folder, length) == 0 &&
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

static bool grant_folder(struct landlock *landlock, struct bytes path, unsigned rights)
{
	const struct granted *known = granted_find(landlock, path);

	if (known && known->is_missing)
		return false;
	rights &= ~folders_rights_at(landlock, path.start, path.length);
	if (!rights || grant_existing(landlock, path, rights, O_DIRECTORY))
		return true;
	granted_remember(landlock, (struct granted){path, 0, true});
	return false;
}

static void widen_to(const struct want *want, struct bytes folder, unsigned rights)
{
	if (!rights)
		return;
	want->clause->fit = larger(want->clause->fit, FIT_FOLDER);
	while (!grant_folder(want->landlock, folder, rights) && folder.length)
		folder = path_above(folder);
}

/* What the program may make itself has to be granted by the folder above, even where nothing else widens. */
static void grant_missing(const struct want *want, struct bytes path)
{
	if (!want->pins || want->rights & FILE_NAMES)
		widen_to(want, path_above(path), want->rights);
	else
		want->landlock->misses_paths |= !want->is_base;
}

static void grant_single(const struct want *want, struct bytes path)
{
	char name[PATH_MAX];
	struct stat status;
	unsigned rights = want->rights;
	struct bytes folder = path_above(path);
	/* The disks are there too, so nothing widens to /dev: not even /dev/stdout, when it leads to an ordinary file.
	 */
	bool is_among_devices = rights & FILE_CONTENTS && is_within(folder, "/dev") && !is_within(folder, "/dev/shm");

	if (!(rights & ~folders_rights_at(want->landlock, folder.start, folder.length))) {
		want->clause->fit = larger(want->clause->fit, FIT_FOLDER);
	} else if (fstatat(AT_FDCWD, as_string(path, name), &status, is_among_devices ? AT_SYMLINK_NOFOLLOW : 0) < 0) {
		if (is_among_devices)
			want->landlock->misses_paths = true;
		else
			grant_missing(want, path);
	} else if (S_ISLNK(status.st_mode)) {
		return; /* what it leads to has a pattern of its own */
	} else if (S_ISDIR(status.st_mode)) {
		/* An open for writing can make a nameless file in it. */
		widen_to(want, path, rights & FILE_WRITE ? rights & ~FILE_NAMES : rights & FILE_LIST);
		widen_to(want, folder, rights & (FILE_REMOVE_FOLDER | FILE_MAKE_FOLDER) ? rights & FILE_NAMES : 0);
	} else if (is_among_devices || S_ISCHR(status.st_mode) || S_ISBLK(status.st_mode)) {
		grant_existing(want->landlock, path, rights & FILE_CONTENTS, 0);
	} else if (want->pins) {
		grant_existing(want->landlock, path, rights & FILE_CONTENTS, 0);
		widen_to(want, folder, rights & FILE_NAMES);
	} else {
		widen_to(want, folder, rights);
	}
}

static void grant_tree(const struct want *want, struct bytes path)
{
	char name[PATH_MAX];

	if (grant_folder(want->landlock, path, want->rights))
		return;
	if (access(as_string(path, name), F_OK) == 0)
		grant_single(want, path);
	else
		grant_missing(want, path);
}

/* The base's one wildcard within a name stands for this file. To widen it would open all of /etc to every whitelist. */
static void grant_musl_folders(const struct want *want, struct bytes start)
{
	char name[PATH_MAX];
	struct text text = TEXT_OVER(name);
	struct utsname host = {0};

	uname(&host);
	text_bytes(&text, start.start, start.length);
	text_format(&text, "%s.path", host.machine);

	CLEANUP(raw_close) int fd = open(name, O_PATH | O_CLOEXEC);

	ruleset_add_file(want->landlock, fd, want->rights & FILE_CONTENTS);
}

/* Those of detox itself close at exec. */
static void grant_descriptor(const struct want *want, const struct pattern *pattern, const char *number)
{
	char name[sizeof DESCRIPTOR_FOLDER + NAME_MAX + 1];
	struct text text = TEXT_OVER(name);
	int fd = name_number(number, strlen(number));
	struct stat status;

	text_format(&text, DESCRIPTOR_FOLDER "/%s", number);
	if (fd >= 0 && pattern_matches(want->landlock->floor->policy, pattern, (struct bytes){name, text.length}) &&
	    fcntl(fd, F_GETFD) == 0 && fstat(fd, &status) == 0)
		ruleset_add_file(want->landlock, fd,
		                 want->rights & (S_ISDIR(status.st_mode) ? FILE_LIST : FILE_CONTENTS));
}

/* /dev/stdout and its kin lead to whatever is open. Only what is open now can be known. */
static void grant_descriptors(const struct want *want, const struct pattern *pattern, struct bytes literal)
{
	char name[PATH_MAX];

	want->landlock->names_descriptors = true;
	if (!pattern->tail_length) {
		grant_descriptor(want, pattern, basename(as_string(literal, name)));
		return;
	}

	DIR *listing = opendir(DESCRIPTOR_FOLDER);

	for (const struct dirent *entry; listing && (entry = readdir(listing));)
		grant_descriptor(want, pattern, entry->d_name);
	if (listing)
		closedir(listing);
}

bool pattern_is_tree(const struct policy_image *policy, const struct pattern *pattern)
{
	const uint16_t *tail = (const uint16_t *)image_section(policy, SECTION_TAILS) + pattern->tail;

	return pattern->tail_length && tail[0] == STEP_OPTION && tail[1] == '/';
}

static void grant_pattern(const struct want *want, const struct test *test)
{
	const struct policy_image *policy = want->landlock->floor->policy;
	struct bytes literal = {image_string(policy, test->pattern.literal), test->pattern.literal_length};
	bool is_whole = test->kind != TEST_REGEX && !test->pattern.tail_length;

	if (test->kind == TEST_LINK_PATTERN) {
		grant_descriptors(want, &test->pattern, literal);
	} else if (is_within(literal, DESCRIPTOR_FOLDER) && literal.length == strlen(DESCRIPTOR_FOLDER)) {
		widen_to(want, (struct bytes){literal.start, strlen("/proc")}, want->rights & FILE_LIST);
	} else if ((literal.length && literal.start[0] != '/') || is_within(literal, DESCRIPTOR_FOLDER)) {
		return; /* an abstract socket, or a file that has no name */
	} else if (is_within(literal, "/proc")) {
		/* Its other inodes come and go with the kernel's caches. */
		widen_to(want, (struct bytes){literal.start, strlen("/proc")}, want->rights);
	} else if (is_whole) {
		grant_single(want, (struct bytes){literal.start, literal.length == 1 ? 0 : literal.length});
	} else if (pattern_is_tree(policy, &test->pattern)) {
		grant_tree(want, literal);
	} else if (want->is_base) {
		grant_musl_folders(want, literal);
	} else {
		want->clause->fit = larger(want->clause->fit, FIT_FOLDER);
		grant_tree(want, path_above(literal));
	}
}

static void grant_test(const struct want *want, const struct test *test)
{
	const struct policy_image *policy = want->landlock->floor->policy;
	bool has_path = test->type == VALUE_PATH || test->type == VALUE_ADDRESS;

	if (test->kind == TEST_ALL || test->kind == TEST_ANY)
		for (uint32_t one = test->operand; one; one = image_test(policy, one)->next)
			grant_test(want, image_test(policy, one));
	else if (has_path && (test->kind == TEST_PATTERN || test->kind == TEST_LINK_PATTERN ||
	                      (test->kind == TEST_REGEX && test->pattern.literal_length)))
		grant_pattern(want, test);
}

/* To Landlock a message queue is a file, in a folder that can be granted only where it is mounted. */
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

void folders_grant(struct landlock *landlock)
{
	const struct policy_image *policy = landlock->floor->policy;

	if (!(landlock->wanted.files & FILE_REFER))
		grant_folder(landlock, (struct bytes){"", 0}, FILE_REFER);
	grant_queues(landlock);
	for (uint32_t index = 1; index < policy->sections[SECTION_CLAUSES].count; index++) {
		const struct clause *clause = image_clause(policy, index);
		bool is_base = image_rule(policy, clause->rule)->origin == ORIGIN_BASE;
		const struct want want = {landlock, &landlock->clauses[index],
		                          landlock->clauses[index].rights & landlock->held.files,
		                          is_base || landlock->floor->mode == FLOOR_STRICT, is_base};

		if (!want.rights || !clause_permits(policy, clause))
			continue;
		if (clause->key)
			grant_test(&want, image_test(policy, clause->key));
		for (uint32_t test = clause->tests; test; test = image_test(policy, test)->next)
			grant_test(&want, image_test(policy, test));
	}
}
