#include "sandboxd/supervisor/moves.h"

#include "base/raw.h"
#include "guards/floor/certain_rights.h"
#include "policy/core/paths/naming.h"
#include "sandboxd/supervisor/state.h"

#include <errno.h>
#include <linux/fs.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#define INODE_LIMIT 16384

/* One end of a rename or a link. */
struct end {
	int directory;
	const char *name;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct clause_list clauses[LAYER_LIMIT];
static struct granted_inode *inodes;
static size_t inode_count;

bool moves_start(void)
{
	inodes = reallocarray(NULL, INODE_LIMIT, sizeof *inodes);
	FOR_EACH_LAYER (layer, supervisor.policy) {
		const struct full_ruleset *grants = &supervisor.given.grants[layer.index];

		clauses[layer.index] = clauses_on_files(layer.policy);
		if (!inodes || !clauses[layer.index].numbers)
			return false;
		for (size_t i = 0; i < grants->inode_count; i++) {
			inodes[inode_count] = grants->inodes[i];
			inodes[inode_count++].layer = layer.index;
		}
	}
	return true;
}

void names_lock(void)
{
	pthread_mutex_lock(&lock);
}

void names_unlock(void)
{
	pthread_mutex_unlock(&lock);
}

static unsigned rights_carried_by(const struct stat *status, unsigned layer)
{
	unsigned rights = 0;

	for (size_t i = 0; i < inode_count; i++)
		if (inodes[i].device == status->st_dev && inodes[i].inode == status->st_ino && inodes[i].layer == layer)
			rights |= inodes[i].rights;
	return rights;
}

/* From now on the directory and those above it carry these rights too. */
static bool note_ancestors(int directory, unsigned rights, unsigned layer)
{
	CLEANUP(raw_close) int at = fcntl(directory, F_DUPFD, 0);
	struct stat status, below = {0};

	while (fstat(at, &status) == 0 && inode_count < INODE_LIMIT) {
		if (same_file(&status, &below))
			return true;
		if (rights & ~rights_carried_by(&status, layer))
			inodes[inode_count++] = (struct granted_inode){status.st_dev, status.st_ino, rights, layer};
		below = status;

		int above = openat(at, "..", O_PATH);

		raw_close(&at);
		at = above;
	}
	return false;
}

static bool layer_lets_move(unsigned layer, const struct task *task, struct end from, int follow, struct end to)
{
	char path[PATH_MAX + NAME_MAX + 2];
	struct stat status;
	unsigned rights =
	        fstatat(from.directory, from.name, &status, follow) == 0 ? rights_carried_by(&status, layer) : 0;
	long length = rights ? name_of(task, to.directory, path) : 0;
	size_t size = strcspn(to.name, "/");

	if (!rights || size > NAME_MAX)
		return true;
	if (length <= 0)
		return false;
	length = length == 1 ? 0 : length;
	path[length] = '/';
	memcpy(path + length + 1, to.name, size);

	struct spot spot = {{path, (size_t)length + 1 + size}, status.st_mode & S_IFMT};

	return certainty_at(image_layer(supervisor.policy, layer), clauses[layer], spot, rights).certain == rights &&
	       note_ancestors(to.directory, rights, layer);
}

static bool may_move(const struct task *task, struct end from, int follow, struct end to)
{
	FOR_EACH_LAYER (layer, supervisor.policy)
		if (!layer_lets_move(layer.index, task, from, follow, to))
			return false;
	return true;
}

/* The kernel links a file by its descriptor only for the one who opened it, but by its link in /proc for anyone. */
static long link_descriptor(const struct task *task, const uint64_t a[CALL_ARGUMENTS])
{
	struct proc_link link;

	proc_link_to(task, &link, (int)a[0]);
	return RAW(linkat, link.directory, link.name, a[2], a[3], AT_SYMLINK_FOLLOW);
}

long change_name(const struct task *task, enum call_id call, const uint64_t a[CALL_ARGUMENTS])
{
	enum operation_id operation = call_spelling(call)->operation;
	struct end from = {(int)a[0], (const char *)a[1]}, to = {(int)a[2], (const char *)a[3]};
	bool exchanges = call == CALL_renameat2 && a[4] & RENAME_EXCHANGE;
	long result = -EXDEV;

	names_lock();
	if ((operation != OP_rename && operation != OP_link) ||
	    (may_move(task, from, operation == OP_link ? AT_EMPTY_PATH : AT_SYMLINK_NOFOLLOW, to) &&
	     (!exchanges || may_move(task, to, AT_SYMLINK_NOFOLLOW, from))))
		result = raw_call((long)a[0], (long)a[1], (long)a[2], (long)a[3], (long)a[4], (long)a[5],
		                  call_number(call));
	if (result == -ENOENT && operation == OP_link && !*from.name && a[4] & AT_EMPTY_PATH)
		result = link_descriptor(task, a);
	names_unlock();
	return result;
}
