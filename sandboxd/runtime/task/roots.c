#include "sandboxd/runtime/task/roots.h"

#include "policy/core/paths/naming.h"
#include "sandboxd/runtime/memory/sandbox.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <string.h>

struct root {
	uint32_t size; /* of this entry; 0 past the last one */
	uint16_t length;
	bool ready;
	uint64_t device, inode;
	char name[];
};

/* Append-only and without a lock, which a fork could leave held. */
static SPARSE _Alignas(struct root) char roots[256 * 1024];

/*
 * Whether another task, or another process, shares the working directory or descriptors. Each is set before that task
 * exists, and is cleared only by an exec: threads end there, but a process that shares the working directory does not.
 */
static bool shares_with_task, shares_with_process;

bool task_is_alone(void)
{
	return !__atomic_load_n(&shares_with_task, __ATOMIC_RELAXED);
}

void task_note_clone(uint64_t flags)
{
	if (flags & (CLONE_FS | CLONE_FILES))
		__atomic_store_n(&shares_with_task, true, __ATOMIC_RELAXED);
	if ((flags & (CLONE_FS | CLONE_THREAD)) == CLONE_FS)
		__atomic_store_n(&shares_with_process, true, __ATOMIC_RELAXED);
}

static struct root *root_at(size_t offset)
{
	return (struct root *)(roots + offset);
}

static size_t size_at(size_t offset)
{
	return offset + PATH_MAX > sizeof roots ? 0 : __atomic_load_n(&root_at(offset)->size, __ATOMIC_ACQUIRE);
}

/* The newest entry wins, since a directory may be renamed and an inode reused. */
static const struct root *root_find(const struct stat *status)
{
	const struct root *found = NULL;

	for (size_t offset = 0, size; (size = size_at(offset)); offset += size) {
		const struct root *root = root_at(offset);

		if (__atomic_load_n(&root->ready, __ATOMIC_ACQUIRE) && root->device == status->st_dev &&
		    root->inode == status->st_ino)
			found = root;
	}
	return found;
}

static const struct root *root_of_thread(void)
{
	struct stat status;

	return size_at(0) && status_at(AT_FDCWD, "/", &status) == 0 ? root_find(&status) : NULL;
}

static struct root *root_claim(uint32_t size)
{
	for (size_t offset = 0; offset + PATH_MAX <= sizeof roots;) {
		uint32_t taken = 0;

		if (__atomic_compare_exchange_n(&root_at(offset)->size, &taken, size, false, __ATOMIC_ACQ_REL,
		                                __ATOMIC_ACQUIRE))
			return root_at(offset);
		offset += taken;
	}
	return NULL;
}

int root_remember(int pin, const char *name, size_t length)
{
	struct stat status;
	int error = status_at(pin, "", &status);
	size_t size = align_up(sizeof(struct root) + length, _Alignof(struct root));

	if (error || size > PATH_MAX)
		return error ? error : -ENAMETOOLONG;
	if (length == 1)
		length = 0;
	const struct root *known = root_find(&status);
	if (known && known->length == length && memcmp(known->name, name, length) == 0)
		return 0;

	struct root *root = root_claim(size);
	if (!root)
		return -ENOMEM;
	root->length = length;
	root->device = status.st_dev;
	root->inode = status.st_ino;
	memcpy(root->name, name, length);
	__atomic_store_n(&root->ready, true, __ATOMIC_RELEASE);
	return 0;
}

/*
 * The state is the entry of the present root, or a blank one if another process shares the working directory. A runtime
 * that is given either assumes that it is not alone.
 */
size_t roots_state(const void **state)
{
	static const struct root blank = {.size = sizeof blank};
	const struct root *root = root_of_thread();

	*state = root ? root : &blank;
	return root ? root->size : __atomic_load_n(&shares_with_process, __ATOMIC_RELAXED) ? blank.size : 0;
}

void roots_start(const void *state, size_t size)
{
	shares_with_task = shares_with_process = size > 0;
	if (size)
		memcpy(roots, state, smaller(size, PATH_MAX));
}

size_t root_name(const char **name)
{
	const struct root *root = root_of_thread();

	*name = root ? root->name : "";
	return root ? root->length : 0;
}
