/* Makes a permitted open, openat, openat2 or creat, so that the kernel follows no symbolic link that was not judged. */
#include "base/raw.h"
#include "sandboxd/monitor/steps.h"

#include <fcntl.h>
#include <string.h>

#define FLAGS_KNOWN 037777703      /* the kernel's VALID_OPEN_FLAGS, without O_EMPTYPATH */
#define FLAG_EMPTY_PATH 0400000000 /* O_EMPTYPATH */
#define FLAGS_WITH_O_PATH (O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)
#define FLAGS_WITH_MODE (O_CREAT | (O_TMPFILE & ~O_DIRECTORY))

/* The older calls ignore unknown and needless bits, which openat2 would refuse. */
static struct open_how how_of(const struct request *request)
{
	if (request->call == CALL_openat2)
		return request->how;

	uint64_t flags = request->acts[0].fields[FIELD_open_flags] & FLAGS_KNOWN;
	uint64_t mode = request->acts[0].fields[FIELD_open_mode];
	if (flags & O_PATH)
		flags &= FLAGS_WITH_O_PATH;
	return (struct open_how){.flags = flags, .mode = flags & FLAGS_WITH_MODE ? mode & 07777 : 0};
}

static struct outcome open_through_no_link(const struct call *call, int directory, const char *name,
                                           struct open_how how)
{
	if (task_lacks_openat2(call->monitor->task))
		return returning(-ENOSYS);
	how.resolve |= RESOLVE_NO_SYMLINKS;
	return MAKE_INSTEAD(call, openat2, directory, (uintptr_t)name, (uintptr_t)&how, sizeof how);
}

/* An outer filter that does not know openat2 answers with one of these. */
static bool may_lack_openat2(struct outcome outcome)
{
	return outcome_returns(outcome, -ENOSYS) || outcome_returns(outcome, -EPERM);
}

static struct outcome open_or_resolve(const struct call *call, const struct request *request, int directory,
                                      const char *name)
{
	struct outcome outcome = open_through_no_link(call, directory, name, how_of(request));

	return outcome_returns(outcome, -ELOOP) || may_lack_openat2(outcome) ? OUTCOME(RESOLVE) : outcome;
}

struct outcome open_as_given(const struct call *call, const struct request *request)
{
	return open_or_resolve(call, request, path_start(request->paths), request->paths[0].given);
}

struct outcome open_assumed(const struct call *call, const struct request *request)
{
	struct route route = path_assumed_route(call, request->paths);

	return open_or_resolve(call, request, route.directory, route.name);
}

/*
 * The error that the kernel gives before it looks at the path, for bad flags or a full table; or 0. A closed directory
 * descriptor keeps it from going further.
 */
static long failure_before_lookup(const struct request *request, struct open_how how)
{
	long result = request->call == CALL_openat2 ? RAW(openat2, -1, "x", &how, sizeof how)
	                                            : RAW(openat, -1, "x", how.flags, how.mode);

	return result == -EBADF ? 0 : result;
}

struct outcome open_failure(const struct request *request, long error)
{
	if (request->call == CALL_openat2 && !request->has_struct)
		return returning(error);
	return returning(failure_before_lookup(request, how_of(request)) ?: error);
}

/* Flags in the upper half, such as OPENAT2_REGULAR, fit into no other call than openat2. */
static struct outcome open_following(const struct call *call, int directory, const char *name, struct open_how how)
{
	how.resolve = 0;
	if (how.flags > UINT32_MAX)
		return MAKE_INSTEAD(call, openat2, directory, (uintptr_t)name, (uintptr_t)&how, sizeof how);
	return MAKE_INSTEAD(call, openat, directory, (uintptr_t)name, how.flags, how.mode);
}

static struct outcome open_file(const struct call *call, int file, struct open_how how)
{
	struct proc_link link;

	proc_link_to(call->monitor->task, &link, file);
	if (link.directory == -1 && (how.flags & (O_PATH | O_DIRECTORY)) == O_PATH)
		return returning(RAW(fcntl, file, how.flags & O_CLOEXEC ? F_DUPFD_CLOEXEC : F_DUPFD, 0));
	if (link.directory == -1) /* any other open then pins a file only if that is a directory */
		return open_following(call, file, ".", how);
	if (how.flags & O_NOFOLLOW) /* the file is then a directory, and a final slash has the magic link followed */
		memcpy(link.absolute + strlen(link.absolute), "/", 2);
	return open_following(call, link.directory, link.name, how);
}

static struct outcome open_in_directory(const struct call *call, const struct pin *pin, struct open_how how)
{
	char buffer[NAME_MAX + 2];
	struct text slashed = TEXT_OVER(buffer);

	if (pin->slash)
		text_format(&slashed, "%s/", pin->name);

	struct outcome outcome =
	        slashed.cut ? returning(-ENOSYS)
	                    : open_through_no_link(call, pin->directory, pin->slash ? buffer : pin->name, how);

	if (!may_lack_openat2(outcome))
		return outcome;
	/* A final slash would make the kernel follow a link in spite of O_NOFOLLOW, so O_DIRECTORY stands for it. */
	how.flags |= O_NOFOLLOW | (pin->slash ? O_DIRECTORY : 0);
	return open_following(call, pin->directory, pin->name, how);
}

/*
 * The kernel looks a blocked open's path up again after a SIGCONT, and by then another thread may have put a different
 * directory at the pin's number. So such an open is given the resolved name instead, if that leads to the pinned file.
 */
static bool should_use_name(const struct call *call, const struct path *path, const struct pin *pin)
{
	struct stat pinned, named;
	const char *root;

	if (call->cannot_block || is_alone(call) || pin->slash || path->type == S_IFLNK || !task_is_judge(path->task) ||
	    path->task->root_name(path->task, &root))
		return false;

	CLEANUP(raw_close) int file = open_pin(path->task, AT_FDCWD, path->resolved, 0, RESOLVE_NO_SYMLINKS);

	return file >= 0 && status_at(file, "", &named) == 0 &&
	       status_at(pin->name ? pin->directory : pin->file, pin->name ?: "", &pinned) == 0 &&
	       same_file(&pinned, &named);
}

struct outcome open_pinned(const struct call *call, const struct request *request, struct pin *pin)
{
	struct open_how how = how_of(request);
	long error = pin->error || request->call == CALL_openat2 ? failure_before_lookup(request, how) : 0;

	if (error || pin->error)
		return returning(error ?: pin->error);
	if (request->paths[0].by_descriptor) {
		how.flags |= FLAG_EMPTY_PATH;
		return open_following(call, pin->file, "", how);
	}
	if (should_use_name(call, request->paths, pin)) {
		pin_release(pin);
		how.resolve = 0;

		struct outcome outcome = open_through_no_link(call, AT_FDCWD, request->paths[0].resolved, how);

		return outcome_returns(outcome, -ELOOP) ? OUTCOME(RESOLVE) : outcome;
	}
	if (pin->file >= 0)
		return open_file(call, pin->file, how);

	struct outcome outcome = open_in_directory(call, pin, how);

	/* A link has taken the name since it was judged. */
	return outcome_returns(outcome, -ELOOP) && request->paths[0].type != S_IFLNK ? OUTCOME(RESOLVE) : outcome;
}
