/* matrix FOLDER [UID]: makes every call on many odd paths in a tree below FOLDER, and prints all that came of it.
 * With THREADED set, after a thread has run. With READ_ONLY set, only the calls that change nothing. */
#include "paths/calls.h"

#include <dirent.h>
#include <grp.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/xattr.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

enum {
	FOLDER_FD = 50,
	FILE_FD,
	DELETED_FD,
	CLOSED_FD
};

static char tree[PATH_MAX];

/* These stay inside the tree, also when its own path is put in front. */
static const char *const inside[] = {"file",
                                     "file/",
                                     "file/.",
                                     "file/x",
                                     "dir",
                                     "dir/",
                                     "dir//",
                                     "dir/.",
                                     "dir/..",
                                     "dir/../file",
                                     "./dir/./inner",
                                     "empty",
                                     "empty/",
                                     ".",
                                     "nothing",
                                     "nothing/",
                                     "nothing/x",
                                     "nothing/../file",
                                     "to_file",
                                     "to_file/",
                                     "to_dir",
                                     "to_dir/",
                                     "to_dir/inner",
                                     "to_dir/new",
                                     "to_slash",
                                     "dangling",
                                     "dangling/",
                                     "dangling_deep",
                                     "dangling_slash",
                                     "loop",
                                     "loop/x",
                                     "absolute/file",
                                     "deep/../inner",
                                     "closed",
                                     "closed/x",
                                     "closed/.",
                                     "closed/../file",
                                     "to_closed",
                                     "to_magic",
                                     "12",
                                     "exe"};

static const char *const magic[] = {"",
                                    "/proc/self/cwd",
                                    "/proc/self/cwd/file",
                                    "/proc/thread-self/cwd/new",
                                    "/dev/fd/50/",
                                    "/dev/fd/50/inner",
                                    "/dev/fd/51",
                                    "/dev/fd/51/",
                                    "/dev/fd/52",
                                    "/dev/fd/53",
                                    "/dev/fd/5",
                                    "/dev/fd/6",
                                    "/dev/fd/7"};

/* Only for calls that change nothing. */
static const char *const outside[] = {"/",
                                      "//",
                                      "/..",
                                      "/dev/null",
                                      "/dev/null/",
                                      "/proc/self/",
                                      "/proc/self/status",
                                      "/proc/self/exe",
                                      "/proc/thread-self/exe/",
                                      "/proc/self/ns/net",
                                      "/dev/stdin"};

static void must(bool failed, const char *what)
{
	if (failed) {
		perror(what);
		exit(1);
	}
}

static void hold(const char *path, int flags, int number)
{
	int fd = open(path, flags, 0660);

	must(fd < 0 || dup2(fd, number) < 0 || close(fd), path);
}

static void plant(void)
{
	static const char *const links[][2] = {{"file", "to_file"},
	                                       {"dir", "to_dir"},
	                                       {"file/", "to_slash"},
	                                       {"nothing", "dangling"},
	                                       {"nothing/x", "dangling_deep"},
	                                       {"nothing/", "dangling_slash"},
	                                       {"loop", "loop"},
	                                       {tree, "absolute"},
	                                       {"dir/deep", "deep"},
	                                       {"closed/x", "to_closed"},
	                                       {"/dev/fd/51", "to_magic"},
	                                       {"file", "exe"}};

	must(mkdir(tree, 0700) || chdir(tree) || mkdir("dir", 0710) || mkdir("dir/deep", 0720) ||
	             mkdir("empty", 0730) || mkdir("12", 0740) || mkdir("closed", 0600) || mknod("file", 0610, 0) ||
	             mknod("spare", 0620, 0) || mknod("dir/inner", 0630, 0),
	     "plant");
	setxattr("file", "user.a", "a", 1, 0);
	for (size_t i = 0; i < COUNT(links); i++)
		must(symlink(links[i][0], links[i][1]), links[i][1]);
	hold("dir", O_RDONLY, FOLDER_FD);
	hold("file", O_RDONLY, FILE_FD);
	hold("deleted", O_RDWR | O_CREAT, DELETED_FD);
	must(unlink("deleted"), "unlink");
}

/* Removes a tree, and sums up what was in it. */
static unsigned fell(int parent, const char *name, unsigned seed)
{
	struct stat found;

	must(fstatat(parent, name, &found, AT_SYMLINK_NOFOLLOW), name);
	seed = seed * 33 + digest(name, strlen(name));
	unsigned sum = seed * (found.st_mode + found.st_gid * 77777 + (found.st_mtime == 1000) * 999 +
	                       (S_ISREG(found.st_mode) ? found.st_size * 55555 : 0));
	if (S_ISDIR(found.st_mode)) {
		DIR *folder = fdopendir(openat(parent, name, O_DIRECTORY));

		must(!folder, name);
		for (struct dirent *entry; (entry = readdir(folder));)
			if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
				sum += fell(dirfd(folder), entry->d_name, seed);
		closedir(folder);
	}
	must(unlinkat(parent, name, S_ISDIR(found.st_mode) ? AT_REMOVEDIR : 0), name);
	return sum;
}

static void try(const struct call *call, int at, const char *path)
{
	long result = call->make(at, path);

	printf("%s %d %.120s: ", call->name, at, path ? path : "NULL");
	if (result < 0) {
		puts(strerrorname_np(errno));
	} else if (call->traits & CHANGES) {
		printf("%lx, tree %x\n", result, fell(AT_FDCWD, tree, 1));
		plant();
	} else {
		printf("%lx\n", result);
	}
}

static void try_everywhere(const struct call *call)
{
	char path[PATH_MAX + 300];
	/* Planting a tree is slow under emulation, so there the calls that change one share these paths out. */
	size_t stride = call->traits & CHANGES ? 1 + SLOWDOWN / 4 : 1;

	for (size_t i = (call - calls) % stride; i < COUNT(inside); i += stride) {
		try(call, AT_FDCWD, inside[i]);
		snprintf(path, sizeof path, "%s/%s", tree, inside[i]);
		try(call, call->traits & AT ? CLOSED_FD : AT_FDCWD, path);
	}
	for (size_t i = 0; i < COUNT(magic); i++)
		try(call, AT_FDCWD, magic[i]);
	for (size_t i = 0; i < COUNT(outside) && !(call->traits & CHANGES); i++)
		try(call, AT_FDCWD, outside[i]);
	for (int at = FOLDER_FD; at <= CLOSED_FD && (call->traits & AT); at++) {
		try(call, at, "inner");
		try(call, at, "../to_file");
		try(call, at, "");
	}
	for (int length = NAME_MAX; length <= NAME_MAX + 1; length++) {
		snprintf(path, sizeof path, "%0*d", length, 0);
		try(call, AT_FDCWD, path);
	}
	for (int length = PATH_MAX - 1; length <= PATH_MAX; length++) {
		memset(path, '/', length);
		path[0] = '.';
		memcpy(path + length - 4, "file", 5);
		try(call, AT_FDCWD, path);
	}
	try(call, AT_FDCWD, (const char *)NULL);
}

static void *idle(void *unused)
{
	return unused;
}

int main(int argc, char **argv)
{
	must(argc < 2, "usage");
	snprintf(tree, sizeof tree, "%s/tree", argv[1]);
	if (argc > 2)
		must(setgroups(0, NULL) || setgid(atoi(argv[2])) || setuid(atoi(argv[2])), "setuid");
	if (getenv("THREADED")) {
		pthread_t thread;

		must(pthread_create(&thread, NULL, idle, NULL) || pthread_join(thread, NULL), "thread");
	}
	umask(0);
	calls_start();
	plant();
	for (const struct call *call = calls; call < calls_end; call++) {
		if (!getenv("READ_ONLY") || !(call->traits & CHANGES))
			try_everywhere(call);
	}
	printf("tree %x, next descriptor %d\n", fell(AT_FDCWD, tree, 1), dup(1));
	return 0;
}
