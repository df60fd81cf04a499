#include "sandboxd/addons/mvx/files.h"

#include "base/raw.h"
#include "base/text.h"
#include "policy/core/paths/naming.h"
#include "sandboxd/addons/mvx/difference.h"
#include "sandboxd/addons/mvx/ring.h"
#include "sandboxd/runtime/descriptors/temporary.h"
#include "sandboxd/runtime/entry/dispatch.h"
#include "sandboxd/runtime/task/task.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#define DEVICE_ZERO 0x105

/* As much of `path` is recorded as `length` says. */
struct name {
	uint64_t device, inode;
	uint32_t length;
	bool is_zero;
	char path[PATH_MAX];
};

static bool changes_directory(const struct call *call)
{
	return call->id == CALL_chdir || call->id == CALL_fchdir;
}

/* Nobody sees a write to a shared mapping, which mprotect may permit later. A file without a name cannot be found. */
static long name_mapped_file(const struct call *call, struct name *name)
{
	int fd = (int)call->arguments[4];
	bool is_written =
	        (call->arguments[3] & MAP_TYPE) != MAP_PRIVATE && (RAW(fcntl, fd, F_GETFL) & O_ACCMODE) != O_RDONLY;
	struct stat status;

	if (RAW(fstat, fd, &status) < 0)
		return -EBADF;
	name->device = status.st_dev;
	name->inode = status.st_ino;
	name->is_zero = S_ISCHR(status.st_mode) && status.st_rdev == DEVICE_ZERO;
	if (!name->is_zero && (is_written || !S_ISREG(status.st_mode) || !status.st_nlink))
		return -EINVAL;
	return name_for_rules(&runtime_task, fd, fd, name->path);
}

__attribute__((noinline)) static void record_name(struct member *member, const struct call *call)
{
	struct name name = {0};
	long length = call->id == CALL_mmap ? name_mapped_file(call, &name) : RAW(getcwd, name.path, sizeof name.path);

	if (length < 0 && call->id == CALL_mmap)
		stop_for_call(call->id, call->arguments);
	name.length = length < 0 ? 0 : length;
	ring_put(member, &name, offsetof(struct name, path) + name.length);
}

void files_record(struct member *member, const struct call *call)
{
	if (call->id == CALL_mmap || changes_directory(call))
		record_name(member, call);
}

static void take_name(struct member *member, struct name *name)
{
	ring_take(member, name, offsetof(struct name, path));
	name->length = smaller(name->length, sizeof name->path - 1);
	ring_take(member, name->path, name->length);
	name->path[name->length] = '\0';
}

static _Noreturn void drop_for_file(const char *path)
{
	char reason[512];
	struct text text = TEXT_OVER(reason);

	text_string(&text, "no longer finds the file that the leader has mapped at ");
	text_escaped(&text, path, strlen(path));
	follower_drop(reason, "");
}

/* The policy judges this open, since under the full floor only the supervisor may be able to make it. */
static int open_named(const struct call *call, const struct name *name)
{
	struct call open = *call;
	struct stat status;

	open.id = CALL_openat;
	open.number = __NR_openat;
	open.arguments[0] = (uint64_t)AT_FDCWD;
	open.arguments[1] = (uintptr_t)name->path;
	open.arguments[2] = (name->is_zero ? O_RDWR : O_RDONLY) | O_CLOEXEC | O_NONBLOCK | O_NOCTTY;
	open.arguments[3] = 0;

	struct outcome outcome = dispatch_after(ADDON_mvx, &open);
	int fd = outcome.kind == OUTCOME_RETURN ? (int)outcome.value : -EACCES;

	temporaries_end();
	if (RAW(fstat, fd, &status) < 0 || status.st_dev != name->device || status.st_ino != name->inode)
		drop_for_file(name->path);
	return fd;
}

__attribute__((noinline)) long files_map(struct member *member, const struct call *call)
{
	struct call map = *call;
	struct name name;

	take_name(member, &name);

	CLEANUP(raw_close) int fd = open_named(call, &name);

	map.arguments[4] = (uint64_t)fd;

	struct outcome outcome = dispatch_after(ADDON_mvx, &map);

	if (outcome.kind != OUTCOME_RETURN || raw_failed(outcome.value))
		follower_drop("cannot map a file that the leader has mapped", "");
	return outcome.value;
}

/* The directory may be gone by now. It matters only to a later exec and to the loader. */
__attribute__((noinline)) static void enter_named(struct member *member)
{
	struct name name;

	take_name(member, &name);
	RAW(chdir, name.path);
}

void files_follow_directory(struct member *member, const struct call *call)
{
	if (changes_directory(call))
		enter_named(member);
}
