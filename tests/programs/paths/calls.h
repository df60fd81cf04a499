/* Every call that takes a path, each as a function of a folder and a path. The result is comparable between runs. */
#pragma once

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/fanotify.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>
#include <utime.h>

enum {
	NR_fchmodat2 = 452,
	NR_setxattrat = 463,
	NR_getxattrat,
	NR_listxattrat,
	NR_removexattrat
};

enum trait {
	AT = 1,      /* takes the folder */
	FOLLOWS = 2, /* a final link */
	CHANGES = 4, /* the tree, if it succeeds */
	INVALID = 8, /* has a bad argument besides the path */
	PROBES = 16, /* only looks the name up */
};

static struct stat status;
static struct statx extended;
static struct statfs file_system;
static char bytes[256];
static const struct timespec times[2] = {{1000, 0}, {1000, 0}};
static struct {
	const char *value;
	uint32_t size, flags;
} attribute = {bytes, 1, 0};

static long digest(const char *text, long length)
{
	unsigned sum = 0;

	for (long i = 0; i < length; i++)
		sum = sum * 31 + (unsigned char)text[i];
	return length < 0 ? length : sum;
}

/* The tree's files differ in mode. */
static long described(long result)
{
	return result < 0 ? result : status.st_mode;
}

static long opened(long fd)
{
	if (fd < 0)
		return fd;
	fstat(fd, &status);
	long flags = fcntl(fd, F_GETFL) & ~(getenv("IGNORE_FLAGS") ? O_NOFOLLOW | O_DIRECTORY : 0);
	long result = fd << 48 | (long)fcntl(fd, F_GETFD) << 47 | flags << 16 | status.st_mode;
	close(fd);
	return result;
}

static long open2(int folder, const char *path, uint64_t flags, uint64_t resolve)
{
	struct open_how how = {.flags = flags, .mode = flags & O_CREAT ? 0611 : 0, .resolve = resolve};
	long fd;

	do /* any rename on the machine can disturb a scoped lookup */
		fd = syscall(SYS_openat2, folder, path, &how, sizeof how);
	while (fd < 0 && errno == EAGAIN);
	return opened(fd);
}

static long entered(const char *path)
{
	int back = open(".", O_PATH);
	long result = chdir(path) ? -1 : described(fstatat(AT_FDCWD, "", &status, AT_EMPTY_PATH));
	int error = errno;

	fchdir(back);
	close(back);
	errno = error;
	return result;
}

/* One instance serves all calls, since closing one is slow. */
static int inotify, fanotify;

static long handle_of(int folder, const char *path, int flags)
{
	union {
		struct file_handle handle;
		char room[sizeof(struct file_handle) + MAX_HANDLE_SZ];
	} found = {.handle.handle_bytes = MAX_HANDLE_SZ};
	int mount;

	return name_to_handle_at(folder, path, &found.handle, &mount, flags);
}

static long watched(const char *path, uint32_t mask)
{
	int watch = inotify_add_watch(inotify, path, mask);

	return watch < 0 ? watch : inotify_rm_watch(inotify, watch);
}

#define S(name, ...) syscall(SYS_##name, __VA_ARGS__)
/* Where the kernel lacks the older spellings, the C library makes newer calls of them. */
#ifdef SYS_open
#define OLD S
#else
#define OLD(name, ...) name(__VA_ARGS__)
#endif
#define NOFOLLOW AT_SYMLINK_NOFOLLOW

/* clang-format off */
#define CALLS(X) \
	X(open, FOLLOWS, opened(OLD(open, path, O_RDONLY, 07777777))) \
	X(creat, FOLLOWS | CHANGES, opened(OLD(creat, path, 0170611))) \
	X(openat, AT | FOLLOWS, opened(S(openat, at, path, O_RDWR | O_CLOEXEC | 1 << 30))) \
	X(openat_create, AT | FOLLOWS | CHANGES, opened(S(openat, at, path, O_RDWR | O_CREAT | O_APPEND, 0611))) \
	X(openat_exclusive, AT | CHANGES, opened(S(openat, at, path, O_WRONLY | O_CREAT | O_EXCL, 0611))) \
	X(openat_nofollow, AT, opened(S(openat, at, path, O_RDONLY | O_NOFOLLOW))) \
	X(openat_folder, AT | FOLLOWS, opened(S(openat, at, path, O_DIRECTORY))) \
	X(openat_path, AT | FOLLOWS | PROBES, opened(S(openat, at, path, O_PATH | O_CREAT | O_RDWR, 0))) \
	X(openat_link, AT | PROBES, opened(S(openat, at, path, O_PATH | O_NOFOLLOW))) \
	X(openat_temporary, AT | FOLLOWS, opened(S(openat, at, path, O_TMPFILE | O_RDWR, 0611))) \
	X(openat_invalid, AT | INVALID, opened(S(openat, at, path, O_TMPFILE | O_RDONLY, 0))) \
	X(openat2, AT | FOLLOWS, open2(at, path, O_RDONLY, 0)) \
	X(openat2_beneath, AT | INVALID, open2(at, path, O_RDONLY, RESOLVE_BENEATH)) \
	X(openat2_in_root, AT | INVALID | CHANGES, open2(at, path, O_RDWR | O_CREAT, RESOLVE_IN_ROOT)) \
	X(openat2_no_links, AT | INVALID, open2(at, path, O_RDONLY, RESOLVE_NO_SYMLINKS)) \
	X(openat2_no_magic, AT | INVALID, open2(at, path, O_RDONLY, RESOLVE_NO_MAGICLINKS)) \
	X(openat2_no_xdev, AT | INVALID, open2(at, path, O_RDONLY, RESOLVE_NO_XDEV)) \
	X(openat2_invalid, AT | INVALID, open2(at, path, O_RDONLY, RESOLVE_BENEATH | RESOLVE_IN_ROOT)) \
	X(stat, FOLLOWS | PROBES, described(OLD(stat, path, &status))) \
	X(stat_fault, INVALID, OLD(stat, path, NULL)) \
	X(lstat, PROBES, described(OLD(lstat, path, &status))) \
	X(newfstatat, AT | FOLLOWS | PROBES, described(S(newfstatat, at, path, &status, AT_EMPTY_PATH))) \
	X(newfstatat_invalid, AT | INVALID, S(newfstatat, at, path, &status, 1)) \
	X(statx, AT | PROBES, S(statx, at, path, NOFOLLOW, STATX_MODE, &extended) ?: extended.stx_mode) \
	X(statfs, FOLLOWS | PROBES, S(statfs, path, &file_system) ?: file_system.f_type) \
	X(access, FOLLOWS | PROBES, OLD(access, path, X_OK)) \
	X(access_invalid, INVALID, OLD(access, path, 64)) \
	X(faccessat, AT | FOLLOWS | PROBES, S(faccessat, at, path, W_OK)) \
	X(faccessat2, AT | PROBES, S(faccessat2, at, path, R_OK, NOFOLLOW | AT_EACCESS)) \
	X(readlink, PROBES, OLD(readlink, path, bytes, 2)) \
	X(readlink_invalid, INVALID, OLD(readlink, path, bytes, 0)) \
	X(readlinkat, AT | PROBES, digest(bytes, S(readlinkat, at, path, bytes, 5))) \
	X(chdir, FOLLOWS, entered(path)) \
	X(mkdir, CHANGES, OLD(mkdir, path, 0711)) \
	X(mkdirat, AT | CHANGES, S(mkdirat, at, path, 0711)) \
	X(mknod, CHANGES, OLD(mknod, path, S_IFIFO | 0611, 0)) \
	X(mknodat, AT | CHANGES, S(mknodat, at, path, S_IFREG | 0611, 0)) \
	X(mknod_invalid, INVALID, OLD(mknod, path, S_IFLNK, 0)) \
	X(unlink, CHANGES, OLD(unlink, path)) \
	X(unlinkat, AT | CHANGES, S(unlinkat, at, path, 0)) \
	X(unlinkat_folder, AT | CHANGES, S(unlinkat, at, path, AT_REMOVEDIR)) \
	X(unlinkat_invalid, AT | INVALID, S(unlinkat, at, path, 1)) \
	X(rmdir, CHANGES, OLD(rmdir, path)) \
	X(rename_from, CHANGES, OLD(rename, path, "new")) \
	X(rename_to, CHANGES, OLD(rename, "spare", path)) \
	X(rename_missing, INVALID, OLD(rename, "nothing", path)) \
	X(renameat, AT | CHANGES, OLD(renameat, at, path, AT_FDCWD, "new")) \
	X(renameat2, AT | CHANGES, S(renameat2, AT_FDCWD, "spare", at, path, 2)) \
	X(link_from, CHANGES, OLD(link, path, "new")) \
	X(link_to, CHANGES, OLD(link, "spare", path)) \
	X(linkat, AT | FOLLOWS | CHANGES, S(linkat, at, path, AT_FDCWD, "new", AT_SYMLINK_FOLLOW)) \
	X(symlink, CHANGES, OLD(symlink, "body", path)) \
	X(symlinkat, AT | CHANGES, S(symlinkat, "body", at, path)) \
	X(chmod, FOLLOWS | CHANGES, OLD(chmod, path, 0717)) \
	X(fchmodat, AT | FOLLOWS | CHANGES, S(fchmodat, at, path, 0717)) \
	X(fchmodat2, AT | CHANGES, syscall(NR_fchmodat2, at, path, 0717, NOFOLLOW)) \
	X(chown, FOLLOWS | CHANGES, OLD(chown, path, -1, 7)) \
	X(lchown, CHANGES, OLD(lchown, path, -1, 7)) \
	X(fchownat, AT | FOLLOWS | CHANGES, S(fchownat, at, path, -1, 7, AT_EMPTY_PATH)) \
	X(truncate, FOLLOWS | CHANGES, S(truncate, path, 7)) \
	X(truncate_invalid, INVALID, S(truncate, path, -1L)) \
	X(utime, FOLLOWS | CHANGES, OLD(utime, path, &(struct utimbuf){1000, 1000})) \
	X(utimes, FOLLOWS | CHANGES, OLD(utimes, path, (void *)times)) \
	X(futimesat, AT | FOLLOWS | CHANGES, OLD(futimesat, at, path, (void *)times)) \
	X(utimensat, AT | CHANGES, S(utimensat, at, path, times, NOFOLLOW)) \
	X(setxattr, FOLLOWS | CHANGES, S(setxattr, path, "user.b", "b", 1, 0)) \
	X(lsetxattr, CHANGES, S(lsetxattr, path, "user.b", "b", 1, 0)) \
	X(getxattr, FOLLOWS, S(getxattr, path, "user.a", bytes, sizeof bytes)) \
	X(lgetxattr, 0, S(lgetxattr, path, "user.a", bytes, sizeof bytes)) \
	X(listxattr, FOLLOWS, S(listxattr, path, bytes, sizeof bytes)) \
	X(llistxattr, 0, S(llistxattr, path, bytes, sizeof bytes)) \
	X(removexattr, FOLLOWS | CHANGES, S(removexattr, path, "user.a")) \
	X(lremovexattr, CHANGES, S(lremovexattr, path, "user.a")) \
	X(setxattrat, AT | CHANGES, syscall(NR_setxattrat, at, path, NOFOLLOW, "user.b", &attribute, sizeof attribute)) \
	X(getxattrat, AT | FOLLOWS, syscall(NR_getxattrat, at, path, 0, "user.a", &attribute, sizeof attribute)) \
	X(listxattrat, AT, syscall(NR_listxattrat, at, path, NOFOLLOW, bytes, sizeof bytes)) \
	X(removexattrat, AT | FOLLOWS | CHANGES, syscall(NR_removexattrat, at, path, 0, "user.a")) \
	X(inotify_add_watch, FOLLOWS, watched(path, IN_MODIFY)) \
	X(inotify_link, 0, watched(path, IN_MODIFY | IN_DONT_FOLLOW | IN_ONLYDIR)) \
	X(fanotify_mark, AT | FOLLOWS, fanotify < 0 ? (errno = ENOSYS, -1) : fanotify_mark(fanotify, FAN_MARK_ADD, FAN_DELETE_SELF, at, path)) \
	X(name_to_handle_at, AT | PROBES, handle_of(at, path, 0))
/* clang-format on */

#define DEFINE(name, traits, expression)                                                                               \
	static long call_##name(int at __attribute__((unused)), const char *path)                                      \
	{                                                                                                              \
		return expression;                                                                                     \
	}
CALLS(DEFINE)

#define ROW(name, traits, expression) {#name, (traits), call_##name},
static const struct call {
	const char *name;
	unsigned traits;
	long (*make)(int at, const char *path);
} calls[] = {CALLS(ROW)};

static const struct call *const calls_end = calls + sizeof calls / sizeof *calls;

static void calls_start(void)
{
	inotify = inotify_init();
	fanotify = fanotify_init(FAN_REPORT_FID, O_RDONLY);
}
