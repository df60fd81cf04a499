#include "sandboxd/supervisor/identity.h"

#include "base/raw.h"
#include "policy/core/paths/naming.h"
#include "sandboxd/supervisor/state.h"

#include <dirent.h>
#include <linux/capability.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define STATUS_SIZE (16UL << 10)

/* A path is resolved from the caller's own root, which brings its mount namespace along. */
static const char *const namespace_files[NAMESPACE_COUNT] = {"ns/user", "ns/net", "ns/ipc", "ns/uts", "ns/cgroup"};

static int proc_open(pid_t process, pid_t thread, const char *file)
{
	char path[64];

	snprintf(path, sizeof path, "%d/task/%d/%s", process, thread, file);
	return openat(supervisor.proc, path, O_RDONLY);
}

bool proc_read(char *text, size_t size, pid_t process, pid_t thread, const char *file)
{
	CLEANUP(raw_close) int fd = proc_open(process, thread, file);
	ssize_t length = fd < 0 ? -1 : read(fd, text, size - 1);

	text[length < 0 ? 0 : length] = '\0';
	return length >= 0 && (size_t)length < size - 1;
}

/* Reads up to `most` numbers from a line, and returns how many there are. The kernel escapes a newline in a name. */
static size_t read_line(const char *status, const char *start, int base, uint64_t *numbers, size_t most)
{
	const char *at = strstr(status, start);
	size_t count = 0;

	for (at = at ? at + strlen(start) : ""; *(at += strspn(at, " \t")) && *at != '\n'; count++) {
		char *end;
		uint64_t number = strtoull(at, &end, base);

		if (end == at)
			break;
		if (count < most)
			numbers[count] = number;
		at = end;
	}
	return count;
}

static bool read_ids(const char *status, const char *start, uint32_t *ids, size_t most, size_t *count)
{
	uint64_t numbers[GROUP_LIMIT];

	*count = read_line(status, start, 10, numbers, most);
	for (size_t i = 0; i < smaller(*count, most); i++)
		ids[i] = (uint32_t)numbers[i];
	return *count <= most;
}

/* `number` is the thread's ID in its own PID namespace. */
static bool parse(struct identity *identity, const char *status, pid_t *number)
{
	uint64_t umask = 0, numbers[64] = {0}, has_no_new_privs = 0;
	size_t users, groups, members, depth = read_line(status, "\nNSpid:", 10, numbers, COUNT(numbers));
	static size_t own_depth;

	if (!read_ids(status, "\nUid:", identity->users, ID_COUNT, &users) ||
	    !read_ids(status, "\nGid:", identity->groups, ID_COUNT, &groups) ||
	    !read_ids(status, "\nGroups:", identity->member_of, GROUP_LIMIT, &members) ||
	    !read_line(status, "\nCapEff:", 16, &identity->capabilities, 1) || depth > COUNT(numbers) ||
	    !read_line(status, "\nUmask:", 8, &umask, 1))
		return false;
	if (identity == &supervisor.identity)
		own_depth = depth;
	identity->member_count = (unsigned)members;
	identity->umask = (unsigned)umask;
	identity->has_other_pids = depth != own_depth;
	*number = depth ? (pid_t)numbers[depth - 1] : identity->thread;
	read_line(status, "\nNoNewPrivs:", 10, &has_no_new_privs, 1);
	return users == ID_COUNT && groups == ID_COUNT && has_no_new_privs;
}

static bool read_thread(struct identity *identity, pid_t process, pid_t thread, pid_t number)
{
	char status[STATUS_SIZE];
	pid_t found;

	identity->thread = thread;
	return proc_read(status, sizeof status, process, thread, "status") && parse(identity, status, &found) &&
	       found == number;
}

/* For a process in a PID namespace of its own. */
static bool search_threads(struct identity *identity, pid_t process, pid_t number)
{
	int fd = proc_open(process, process, "..");
	DIR *listing = fd < 0 ? NULL : fdopendir(fd);
	bool is_found = false;

	for (const struct dirent *entry; listing && !is_found && (entry = readdir(listing));)
		is_found = read_thread(identity, process, name_number(entry->d_name, strlen(entry->d_name)), number);
	if (listing)
		closedir(listing);
	else
		raw_close(&fd);
	return is_found;
}

/*
 * The sender may have died, and its PID have gone to another process. That would need the same real IDs, and
 * no_new_privs, so it is no setuid program.
 */
bool identity_read(struct identity *identity, const struct ucred *sender, pid_t thread)
{
	if (!read_thread(identity, sender->pid, thread, thread) && !search_threads(identity, sender->pid, thread))
		return false;
	return identity->users[ID_REAL] == sender->uid && identity->groups[ID_REAL] == sender->gid;
}

bool capabilities_set(uint64_t effective, uint64_t permitted)
{
	struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
	struct __user_cap_data_struct halves[] = {{(uint32_t)effective, (uint32_t)permitted, 0},
	                                          {effective >> 32, permitted >> 32, 0}};

	return RAW(capset, &header, halves) == 0;
}

bool identity_start(void)
{
	struct identity *own = &supervisor.identity;
	char status[STATUS_SIZE];
	pid_t number;

	own->thread = getpid();
	return proc_read(status, sizeof status, own->thread, own->thread, "status") && parse(own, status, &number) &&
	       read_line(status, "\nCapPrm:", 16, &supervisor.permitted, 1);
}

static bool are_alike(const uint32_t ids[ID_COUNT])
{
	return ids[ID_REAL] == ids[ID_EFFECTIVE] && ids[ID_REAL] == ids[ID_SAVED] && ids[ID_REAL] == ids[ID_FILES];
}

bool identity_can_differ(void)
{
	return supervisor.permitted || !are_alike(supervisor.identity.users) || !are_alike(supervisor.identity.groups);
}

bool identity_is_supervisors(const struct identity *identity)
{
	const struct identity *own = &supervisor.identity;

	return memcmp(identity->users, own->users, sizeof own->users) == 0 &&
	       memcmp(identity->groups, own->groups, sizeof own->groups) == 0 &&
	       identity->capabilities == own->capabilities && identity->member_count == own->member_count &&
	       memcmp(identity->member_of, own->member_of, own->member_count * sizeof *own->member_of) == 0;
}

/* Only CAP_SETUID could give a new user namespace the same map as the supervisor's has. */
static bool has_same_users(pid_t process, pid_t thread)
{
	char theirs[1024], ours[1024];
	pid_t self = supervisor.identity.thread;

	return proc_read(theirs, sizeof theirs, process, thread, "uid_map") &&
	       proc_read(ours, sizeof ours, self, self, "uid_map") && strcmp(theirs, ours) == 0;
}

static void open_namespace(struct namespaces *namespaces, unsigned index, pid_t process, pid_t thread)
{
	char path[32];
	struct stat theirs, ours;

	snprintf(path, sizeof path, "self/%s", namespace_files[index]);
	/* A kernel without this kind has no link for it. */
	if (fstatat(supervisor.proc, path, &ours, 0) < 0)
		return;

	int fd = proc_open(process, thread, namespace_files[index]);

	namespaces->are_unknown |= fd < 0;
	if (fd >= 0 && fstat(fd, &theirs) == 0 && same_file(&theirs, &ours))
		close(fd);
	else
		namespaces->descriptors[index] = fd;
}

void namespaces_open(struct namespaces *namespaces, unsigned count, struct identity *identity, pid_t process)
{
	memset(namespaces->descriptors, -1, sizeof namespaces->descriptors);
	namespaces->are_unknown = false;
	/* A thread in another user namespace can have made the others without telling. */
	for (unsigned i = 0; i < count || (i < NAMESPACE_COUNT && namespaces->descriptors[0] >= 0); i++)
		open_namespace(namespaces, i, process, identity->thread);
	if (!namespaces->are_unknown || namespaces->descriptors[0] >= 0)
		return;
	if (!has_same_users(process, identity->thread))
		identity->capabilities = 0;
	else if (count == 1)
		namespaces->are_unknown = false;
}

bool namespaces_differ(const struct namespaces *namespaces)
{
	for (unsigned i = 0; i < NAMESPACE_COUNT; i++)
		if (namespaces->descriptors[i] >= 0)
			return true;
	return false;
}

void namespaces_close(struct namespaces *namespaces)
{
	for (unsigned i = 0; i < NAMESPACE_COUNT; i++)
		raw_close(&namespaces->descriptors[i]);
}
