#include "guards/floor/full_ruleset.h"

#include "base/raw.h"
#include "guards/floor/certain_rights.h"
#include "guards/floor/delegation.h"
#include "guards/floor/landlock_state.h"
#include "guards/floor/mount_aliases.h"
#include "policy/core/paths/naming.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/landlock.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <unistd.h>

/* Each file that is looked at costs the launch a few microseconds. The supervisor serves those beyond the limits. */
#define VISIT_LIMIT 1024
#define SIBLING_LIMIT 192 /* in one directory */

/* The way down from the root. */
struct descent {
	const struct policy_image *policy;
	struct full_ruleset *result;
	struct clause_list clauses; /* all of them */
	struct mounts mounts;
	unsigned visits;
	char path[PATH_MAX];
};

/* An entry of the directory at hand that is worth a visit. */
struct entry {
	char *name;
	unsigned rank; /* the lowest come first: those that a rule names, then directories */
};

struct entries {
	struct entry *list;
	size_t count, capacity;
};

static void add_entry(struct entries *entries, const char *name, size_t length, unsigned rank)
{
	if (!length || length > NAME_MAX || (length <= 2 && name[0] == '.' && name[length - 1] == '.'))
		return;
	if (entries->count == entries->capacity) {
		struct entry *more = reallocarray(entries->list, 2 * entries->capacity + 16, sizeof *more);

		if (!more)
			return;
		entries->list = more;
		entries->capacity = 2 * entries->capacity + 16;
	}
	entries->list[entries->count] = (struct entry){strndup(name, length), rank};
	entries->count += entries->list[entries->count].name != NULL;
}

static void add_named(struct entries *entries, const struct policy_image *policy, const struct test *test,
                      struct bytes directory)
{
	if (test->kind == TEST_ALL || test->kind == TEST_ANY || test->kind == TEST_NOT)
		for (uint32_t one = test->operand; one; one = image_test(policy, one)->next)
			add_named(entries, policy, image_test(policy, one), directory);
	if ((test->kind != TEST_PATTERN && test->kind != TEST_REGEX) || test->type != VALUE_PATH ||
	    test->pattern.literal_length <= directory.length)
		return;

	const char *literal = image_string(policy, test->pattern.literal), *name = literal + directory.length + 1;
	size_t left = test->pattern.literal_length - directory.length - 1;
	const char *slash = memchr(name, '/', left);

	if (memcmp(literal, directory.start, directory.length) == 0 && name[-1] == '/')
		add_entry(entries, name, slash ? (size_t)(slash - name) : left, 0);
}

static bool is_called(struct bytes path, const char *name)
{
	return path.length == strlen(name) && memcmp(path.start, name, path.length) == 0;
}

static void add_siblings(struct entries *entries, int directory, struct bytes path)
{
	/* /dev has hundreds of entries, and programs open these. The inodes in /proc come and go. */
	static const char *const devices[] = {"null", "zero", "full", "random", "urandom", "tty", "ptmx", "pts", "shm"};

	for (size_t i = 0; is_called(path, "/dev") && i < COUNT(devices); i++)
		add_entry(entries, devices[i], strlen(devices[i]), 1);
	if (is_called(path, "/dev") || is_called(path, "/proc"))
		return;

	int fd = openat(directory, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *listing = fd < 0 ? NULL : fdopendir(fd);
	size_t end = entries->count + 8UL * SIBLING_LIMIT;

	for (const struct dirent *entry; listing && entries->count < end && (entry = readdir(listing));)
		if (entry->d_type != DT_LNK && entry->d_type != DT_SOCK)
			add_entry(entries, entry->d_name, strlen(entry->d_name), entry->d_type == DT_DIR ? 1 : 2);
	if (listing)
		closedir(listing);
	else
		raw_close(&fd);
}

static int by_name(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;

	return strcmp(a->name, b->name) ?: (int)a->rank - (int)b->rank;
}

static int by_rank(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;

	return (int)a->rank - (int)b->rank ?: strcmp(a->name, b->name);
}

static void put_in_order(struct entries *entries)
{
	size_t kept = 0;

	if (!entries->count)
		return;
	qsort(entries->list, entries->count, sizeof *entries->list, by_name);
	for (size_t i = 0; i < entries->count; i++)
		if (kept && strcmp(entries->list[i].name, entries->list[kept - 1].name) == 0)
			free(entries->list[i].name);
		else
			entries->list[kept++] = entries->list[i];
	entries->count = kept;
	qsort(entries->list, entries->count, sizeof *entries->list, by_rank);
}

static void grant(struct full_ruleset *result, int fd, unsigned rights)
{
	const struct landlock_path_beneath_attr rule = {rights, fd};
	long error = RAW(landlock_add_rule, result->ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule);

	/* Some file systems of the kernel's own take no rule. */
	if (error && error != -EBADFD)
		result->error = (int)error;
	result->grant_count++;
}

static unsigned visit(struct descent *descent, int fd, size_t length, struct clause_list clauses, unsigned asked);

static unsigned visit_entry(struct descent *descent, int directory, size_t length, const char *name,
                            struct clause_list clauses, unsigned asked)
{
	size_t size = strlen(name);

	/* Rules know a process's directory in /proc by another name than its number. */
	if (length + 1 + size >= PATH_MAX ||
	    (is_called((struct bytes){descent->path, length}, "/proc") && name_number(name, size) >= 0))
		return 0;
	descent->path[length] = '/';
	memcpy(descent->path + length + 1, name, size + 1);

	CLEANUP(raw_close) int fd = openat(directory, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);

	return fd < 0 ? 0 : visit(descent, fd, length + 1 + size, clauses, asked);
}

static unsigned visit_entries(struct descent *descent, int fd, struct bytes path, struct clause_list clauses,
                              struct certainty certainty)
{
	const struct policy_image *policy = descent->policy;
	struct entries entries = {0};
	unsigned granted = 0, siblings = 0;

	for (size_t i = 0; i < clauses.count; i++) {
		const struct clause *clause = image_clause(policy, clauses.numbers[i]);
		const struct rule *rule = image_rule(policy, clause->rule);

		if (rule->conditions && rule->action == ACTION_ALLOW)
			continue;
		if (clause->key)
			add_named(&entries, policy, image_test(policy, clause->key), path);
		for (uint32_t test = clause->tests; test; test = image_test(policy, test)->next)
			add_named(&entries, policy, image_test(policy, test), path);
	}
	if (certainty.mostly)
		add_siblings(&entries, fd, path);
	put_in_order(&entries);
	for (const struct entry *entry = entries.list; entries.count--; entry++) {
		siblings += entry->rank > 0;
		if (siblings <= SIBLING_LIMIT && descent->visits < VISIT_LIMIT) {
			descent->visits++;
			granted |= visit_entry(descent, fd, path.length, entry->name, clauses, certainty.somewhere);
		}
		free(entry->name);
	}
	free(entries.list);
	return granted;
}

/* Those of the rights that are also certain wherever else the file is mounted. */
static unsigned certain_everywhere(const struct descent *descent, uint64_t mount, struct spot spot, unsigned rights)
{
	char name[PATH_MAX];
	struct spot alias = spot;

	for (size_t cursor = 0;
	     rights && (alias.path = next_alias(&descent->mounts, mount, spot.path, &cursor, name)).start;)
		rights = certainty_at(descent->policy, descent->clauses, alias, rights).certain;
	return rights;
}

/* Returns the rights that it has granted at the file or below it. */
static unsigned visit(struct descent *descent, int fd, size_t length, struct clause_list clauses, unsigned asked)
{
	struct full_ruleset *result = descent->result;
	struct statx status;

	/* A grant on a file holds under each of its names, and one of the others may be refused. */
	if (statx(fd, "", AT_EMPTY_PATH, STATX_TYPE | STATX_NLINK | STATX_INO | STATX_MNT_ID, &status) < 0 ||
	    S_ISLNK(status.stx_mode) || (!S_ISDIR(status.stx_mode) && status.stx_nlink > 1))
		return 0;

	struct spot spot = {{descent->path, length}, status.stx_mode & S_IFMT};
	struct clause_list reaching = clauses_reaching(descent->policy, clauses, spot);

	if (!reaching.numbers)
		return 0;

	struct certainty certainty = certainty_at(descent->policy, reaching, spot, asked);
	unsigned granted = certain_everywhere(descent, status.stx_mnt_id, spot, certainty.certain);

	if (granted)
		grant(result, fd, granted);
	if (certainty.somewhere)
		granted |= visit_entries(descent, fd, spot.path, reaching, certainty);
	free(reaching.numbers);
	if (granted)
		result->inodes[result->inode_count++] = (struct granted_inode){
		        makedev(status.stx_dev_major, status.stx_dev_minor), status.stx_ino, granted, 0};
	return granted;
}

/* Every right of the calls that the filter leaves to Landlock. */
static unsigned restricted_rights(const struct floor *floor)
{
	unsigned rights = 0;

	for (unsigned call = 1; call < CALL_COUNT; call++)
		for (const uint16_t *operation = call_operations(call); *operation; operation++)
			rights |= floor_trusts_kernel(floor, call) ? certain_rights_of(*operation) : 0;
	/* The filter leaves no way to truncate but an open for writing. Restricting it too would slow every open. */
	return rights & ~(unsigned)FILE_TRUNCATE;
}

static void grant_from_root(struct full_ruleset *result, const struct policy_image *policy, unsigned rights)
{
	struct descent descent = {.policy = policy, .result = result, .clauses = clauses_on_files(policy)};
	CLEANUP(raw_close) int root = open("/", O_PATH | O_CLOEXEC);

	result->inodes = reallocarray(NULL, VISIT_LIMIT + 1, sizeof *result->inodes);
	result->error = root < 0 || !descent.clauses.numbers || !result->inodes ? -errno : mounts_read(&descent.mounts);
	if (!result->error)
		visit(&descent, root, 0, descent.clauses, rights);
	/* The supervisor moves the list to a larger place, and would copy the unused pages too. */
	result->inodes =
	        reallocarray(result->inodes, result->inode_count + 1, sizeof *result->inodes) ?: result->inodes;
	mounts_free(&descent.mounts);
	free(descent.clauses.numbers);
}

struct full_ruleset full_ruleset_create(struct floor *floor, const struct policy_image *layer)
{
	struct full_ruleset result = {.ruleset = -1};
	const struct restrictions held = {.files = restricted_rights(floor),
	                                  .scopes = floor->landlock_abi >= ABI_SCOPES ? SCOPE_SIGNALS : 0};

	if (!floor->landlock_abi || (!held.files && !held.scopes))
		return result;

	long ruleset = RAW(landlock_create_ruleset, &held, sizeof held, 0);

	if (ruleset < 0)
		result.error = (int)ruleset;
	else
		result.ruleset = (int)ruleset;
	if (ruleset >= 0 && held.files)
		grant_from_root(&result, layer, (unsigned)held.files);
	return result;
}

void full_ruleset_free(struct full_ruleset *ruleset)
{
	raw_close(&ruleset->ruleset);
	free(ruleset->inodes);
}
