/* Symbolic links on a walk: the kernel's rules for following them, and the magic links of /proc. */
#include "base/kernel.h"
#include "base/raw.h"
#include "policy/core/paths/naming.h"
#include "policy/core/paths/walk.h"
#include "policy/core/tables/calls.h"

#include <errno.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/statfs.h>
#include <unistd.h>

#define PROC_ROOT_INODE 1
#define MOUNT_NO_LINKS 0x2000 /* ST_NOSYMFOLLOW */
#define SCOPE_FLAGS (RESOLVE_NO_MAGICLINKS | RESOLVE_BENEATH | RESOLVE_IN_ROOT)

/* The links at the top of /proc, such as "self", are ordinary ones. */
static bool is_magic(const struct walk *walk, const struct statfs *mount)
{
	struct stat directory;

	return mount->f_type == PROC_SUPER_MAGIC && status_at(walk->at, "", &directory) == 0 &&
	       directory.st_ino != PROC_ROOT_INODE;
}

static bool is_held(const struct walk *walk, int fd)
{
	return fd == walk->at || fd == walk->top ||
	       (walk->held && (fd == walk->held->file || fd == walk->held->directory));
}

bool walk_hides(struct walk *walk, struct component component)
{
	int fd = name_number(walk->rest, component.length);
	struct stat ours, theirs;

	if (fd < 0 || !task_is_judge(walk->task) || !(is_held(walk, fd) || task_hides(walk->task, fd)))
		return false;
	/* The directory may show another process's descriptors, where the number means something else. */
	memcpy(walk->scratch, walk->rest, component.length);
	walk->scratch[component.length] = '\0';
	return RAW(newfstatat, walk->at, walk->scratch, &theirs, 0) == 0 && status_at(fd, "", &ours) == 0 &&
	       same_file(&ours, &theirs);
}

/* Whether this is "exe" in the directory of the calling process, or of one of its threads, in any mount of /proc. */
static bool is_program_link(struct walk *walk, struct component component)
{
	const struct path *path = walk->path;
	const char *slash = memrchr(path->resolved, '/', path->length);

	if (component.length != 3 || memcmp(walk->rest, "exe", 3) != 0 || !slash || walk->task->program(walk->task) < 0)
		return false;
	bool in_thread = slash - path->resolved >= 5 && memcmp(slash - 5, "/task", 5) == 0;
	struct text text = TEXT_OVER(walk->scratch);
	text_string(&text, in_thread ? "../../../" : "../");
	name_task_entry(&text, walk->task, false);
	text_format(&text, "/task%.*s", (int)(path->resolved + path->length - slash), slash);
	return RAW(faccessat, walk->at, walk->scratch, F_OK) == 0;
}

/* The mode of a descriptor's link says how it was opened. */
static unsigned access_of_link(int link)
{
	struct stat status;
	unsigned mode = status_at(link, "", &status) == 0 ? status.st_mode : 0;

	return ACCESS_LOOKUP | (mode & S_IRUSR ? ACCESS_READ | ACCESS_EXEC : 0) | (mode & S_IWUSR ? ACCESS_WRITE : 0);
}

/* Moves to the file behind a magic link. It is named afterwards; one with no name keeps the link's. */
static int arrive(struct walk *walk, struct component component, int fd)
{
	struct stat status;

	if (fd < 0)
		return fd;
	int error = status_at(fd, "", &status);
	walk_move(walk, fd, error ? 0 : status.st_mode & S_IFMT);
	if (error)
		return error;

	long length = name_of(walk->task, fd, walk->scratch);
	if (length == 0) {
		error = walk_consume(walk, component.length);
	} else {
		walk->rest += component.length;
		error = walk_rename(walk, length);
	}
	return !error && component.slash && walk->type != S_IFDIR ? -ENOTDIR : error;
}

/* Only the kernel can follow a magic link. */
static int follow_magic(struct walk *walk, struct component component, int link, bool to_program)
{
	const struct task *task = walk->task;

	/* Another task could put a different file at the number between the look at the link and its use. */
	if (component.last && (task_is_judge(task) || to_program))
		walk->path->link_access = access_of_link(link);
	return arrive(walk, component,
	              to_program && !walk->path->resolve
	                      ? open_again(task, task->program(task), O_PATH | O_CLOEXEC)
	                      : walk_open(walk, component.length, 0, walk->path->resolve & SCOPE_FLAGS));
}

static unsigned access_of_descriptor(int fd)
{
	long flags = RAW(fcntl, fd, F_GETFL), mode = flags & O_PATH ? O_ACCMODE : flags & O_ACCMODE;

	return ACCESS_LOOKUP | (mode == O_RDONLY || mode == O_RDWR ? ACCESS_READ | ACCESS_EXEC : 0) |
	       (mode == O_WRONLY || mode == O_RDWR ? ACCESS_WRITE : 0);
}

/*
 * For another task's "self/fd/N" or "self/cwd": the descriptor that it has lent for that link, or a negative value.
 * The kernel would let no other process follow the link if the task is not dumpable. `whole` then covers the link.
 */
static int lent_behind(const struct walk *walk, struct component *whole)
{
	const char *rest = walk->rest + whole->length;
	bool is_number = strncmp(rest, "/fd/", 4) == 0;
	const char *name = rest + (is_number ? 4 : *rest != '\0');
	struct component last = component_at(name);
	int fd = is_number                                         ? name_number(name, last.length)
	         : last.length == 3 && memcmp(name, "cwd", 3) == 0 ? AT_FDCWD
	                                                           : -1;

	if (fd == -1 || walk->path->resolve || (!last.slash && !walk->path->follow) ||
	    (last.last && walk->reach == REACH_ENTRY) || (last.last && last.slash && walk->reach == REACH_CREATE))
		return -1;
	*whole = (struct component){(size_t)(name - walk->rest) + last.length, last.last, last.slash};
	return walk->task->descriptor(walk->task, fd);
}

/*
 * Whether fs.protected_symlinks forbids following the link. The kernel checks that before RESOLVE_NO_SYMLINKS, so it
 * can be asked without following the link.
 */
static bool is_protected(struct walk *walk, struct component component, int link)
{
	struct stat directory, status;

	if (status_at(walk->at, walk->at == WALK_AT_ROOT ? "/" : "", &directory) < 0 ||
	    (directory.st_mode & (S_ISVTX | S_IWOTH)) != (S_ISVTX | S_IWOTH))
		return false;
	if (status_at(link, "", &status) == 0 && status.st_uid == directory.st_uid)
		return false;

	CLEANUP(raw_close) int answer = walk_open(walk, component.length, 0, RESOLVE_NO_SYMLINKS);
	if (answer != -ENOSYS && answer != -EPERM)
		return answer == -EACCES;
	answer = walk_open(walk, component.length, 0, 0);
	return answer == -EACCES;
}

/* Under RESOLVE_NO_XDEV the kernel jumps to the root only from the same mount, and only if it knows the root. */
static bool may_jump_to_root(const struct walk *walk)
{
	struct statx here, root;

	if (!(walk->path->resolve & RESOLVE_NO_XDEV) || walk_is_scoped(walk) || walk->at == WALK_AT_ROOT)
		return !(walk->path->resolve & RESOLVE_BENEATH);
	return walk->knows_root && RAW(statx, walk->at, "", AT_EMPTY_PATH, STATX_MNT_ID, &here) == 0 &&
	       RAW(statx, AT_FDCWD, "/", 0, STATX_MNT_ID, &root) == 0 && here.stx_mnt_id == root.stx_mnt_id;
}

static bool is_named(const struct walk *walk, struct component component, const char *name)
{
	return component.length == strlen(name) && memcmp(walk->rest, name, component.length) == 0;
}

/* The kernel would make /proc/self and /proc/thread-self lead to the judge. */
static bool is_others_self(const struct walk *walk, struct component component, bool in_proc)
{
	return in_proc && !task_is_judge(walk->task) &&
	       (is_named(walk, component, "self") || is_named(walk, component, "thread-self"));
}

static long read_link(struct walk *walk, struct component component, int link, bool in_proc)
{
	struct text text = TEXT_OVER(walk->scratch);

	if (!is_others_self(walk, component, in_proc))
		return RAW(readlinkat, link, "", walk->scratch, PATH_MAX);
	name_task_entry(&text, walk->task, is_named(walk, component, "thread-self"));
	return (long)text.length;
}

static int follow_text(struct walk *walk, struct component component, int link, bool in_proc)
{
	struct component whole = component;
	int lent = is_others_self(walk, component, in_proc) ? lent_behind(walk, &whole) : -1;

	if (lent >= 0) {
		walk->path->link_access = whole.last ? access_of_descriptor(lent) : 0;
		return arrive(walk, whole, open_again(walk->task, lent, O_PATH | O_CLOEXEC));
	}

	long length = read_link(walk, component, link, in_proc);

	if (length <= 0)
		return length ? length : -ENOENT;
	bool absolute = walk->scratch[0] == '/';
	if (absolute && !may_jump_to_root(walk))
		return -EXDEV;

	/* One byte stays free in front, for walk_open(). */
	if (length >= walk->rest + component.length - walk->text)
		return walk_rename(walk, -ENAMETOOLONG);
	walk->rest = walk->rest + component.length - length;
	memcpy(walk->rest, walk->scratch, length);
	return absolute ? walk_to_root(walk) : 0;
}

static int stop_at_link(struct walk *walk, struct component component, int *link)
{
	if (walk->reach != REACH_FILE)
		return walk_stop(walk, component, S_IFLNK);
	walk_move(walk, *link, S_IFLNK);
	*link = -1;
	return walk_consume(walk, component.length);
}

int walk_link(struct walk *walk, struct component component, int link)
{
	CLEANUP(raw_close) int owned = link;
	struct statfs mount;
	int error = RAW(fstatfs, link, &mount);

	if (error)
		return error;
	bool magic = is_magic(walk, &mount);
	if (magic && walk_hides(walk, component))
		return -ENOENT;
	bool to_program = magic && is_program_link(walk, component);

	if (!component.slash && !walk->path->follow) {
		walk->pin->is_program_link = to_program;
		return stop_at_link(walk, component, &owned);
	}
	if (magic && task_is_kept_from(walk->task, walk->at))
		return -EACCES;
	if (++walk->links > LINK_LIMIT)
		return -ELOOP;
	if (component.last && !magic && is_protected(walk, component, link))
		return -EACCES;
	if ((walk->path->resolve & RESOLVE_NO_SYMLINKS) || (mount.f_flags & MOUNT_NO_LINKS))
		return -ELOOP;
	walk->may_leap = true;
	walk->path->link_access = 0;
	return magic ? follow_magic(walk, component, owned, to_program)
	             : follow_text(walk, component, owned, mount.f_type == PROC_SUPER_MAGIC);
}
