/* The sentences of `check --floor` on what the floor refuses beyond the policy, and on what this host lacks. */
#include "guards/floor/landlock_state.h"

struct note {
	bool applies;
	const char *text;
};

static size_t choose(const struct note *notes, size_t count, const char **list)
{
	size_t chosen = 0;

	for (size_t i = 0; i < count && chosen < LANDLOCK_NOTES_LIMIT; i++)
		if (notes[i].applies)
			list[chosen++] = notes[i].text;
	return chosen;
}

bool may_make(const struct floor *floor, enum operation_id operation)
{
	for (unsigned call = 1; call < CALL_COUNT; call++)
		if (floor->calls[call].policy != END_KILL && call_spelling(call)->operation == operation)
			return true;
	return false;
}

static bool may_reach_address(const struct floor *floor)
{
	return may_make(floor, OP_connect) || may_make(floor, OP_sendto) || may_make(floor, OP_sendmsg);
}

size_t floor_exceptions(struct floor *floor, const struct landlock *landlock, const char *list[LANDLOCK_NOTES_LIMIT])
{
	bool files = holds_files(landlock), moves = files && (may_make(floor, OP_rename) || may_make(floor, OP_link));
	bool reading = landlock->held.files & FILE_READ;
	const struct note notes[] = {
	        {floor_hides_clone3(floor),
	         "clone3 gets ENOSYS, because seccomp cannot read its flags; libraries then use clone"},
	        {blocks_port_bypasses(floor) &&
	                 (may_make(floor, OP_socket) || may_make(floor, OP_sendto) || may_make(floor, OP_sendmsg)),
	         "Multipath TCP and SMC get EPROTONOSUPPORT and MSG_FASTOPEN gets EOPNOTSUPP: they would reach any TCP "
	         "port"},
	        {landlock->misses_queues, "mq_open gets EACCES, because message queues are not mounted at /dev/mqueue"},
	        {landlock->ruleset >= 0,
	         "a process outside the sandbox cannot be traced, nor its private files in /proc be read"},
	        {files, "a granted directory or device loses its grant if it is removed, replaced or mounted over, and "
	                "its removal can get EACCES"},
	        {files && floor->mode == FLOOR_STRICT, "a file that is granted by itself cannot be removed or renamed, "
	                                               "and loses its grant if it is replaced"},
	        {landlock->misses_paths, "a permitted path that is missing at launch cannot be opened later, if it is "
	                                 "in /dev or the floor is strict"},
	        {reading && floor->policy->settings.has_base,
	         "the loader's files in /etc and its directories are granted as they are at launch, and not if made or "
	         "replaced later"},
	        {reading && may_make(floor, OP_execve),
	         "the loader of a later program must be a file that a rule lets be read"},
	        {landlock->names_descriptors, "/dev/stdout, /dev/fd/N and the like reach only pipes, sockets, granted "
	                                      "files and what was open at launch"},
	        {files && (may_make(floor, OP_mount) || may_make(floor, OP_umount) || may_make(floor, OP_pivot_root)),
	         "nothing can be mounted or unmounted"},
	        {moves && landlock->abi >= ABI_REFER, "a rename or link by which a file would gain rights gets EXDEV"},
	        {moves && landlock->abi < ABI_REFER, "a rename or link between directories gets EXDEV"},
	        {files, "a file that the kernel opens itself (a core dump, swap, by a handle or a ring) must be in a "
	                "granted directory"},
	        {landlock->held.files & FILE_RESOLVE_UNIX && landlock->socket_directory_count,
	         "a unix socket gets EACCES once another process has replaced the directory that Landlock grants for "
	         "it"},
	        {landlock->held.ports & PORT_CONNECT_UDP && may_reach_address(floor),
	         "an IPv6 UDP socket from outside the sandbox takes no AF_INET destination (EINVAL), and no send to "
	         "AF_UNSPEC (EACCES)"},
	        {landlock->held.scopes & SCOPE_SIGNALS,
	         "a process outside the sandbox gets no signal, not even through F_SETOWN"},
	};

	_Static_assert(COUNT(notes) <= LANDLOCK_NOTES_LIMIT, "no exception may go unlisted");
	return choose(notes, COUNT(notes), list);
}

size_t landlock_lacks(const struct landlock *landlock, const char *list[LANDLOCK_NOTES_LIMIT])
{
	const struct restrictions *wanted = &landlock->wanted;
	int abi = landlock->abi;
	const struct note notes[] = {
	        {abi < 0, "Landlock: files, TCP ports and scopes are left to the monitor"},
	        {abi > 0 && abi < ABI_TRUNCATE && wanted->files & FILE_TRUNCATE,
	         "Landlock ABI 3: truncation is left to the monitor"},
	        {abi > 0 && abi < ABI_PORTS && wanted->ports & PORTS_TCP,
	         "Landlock ABI 4: TCP ports are left to the monitor"},
	        {abi > 0 && abi < ABI_SCOPES && wanted->scopes, "Landlock ABI 6: the runtime's own calls can reach "
	                                                        "abstract sockets and processes outside the sandbox"},
	        {abi > 0 && abi < ABI_SOCKET_PATHS && wanted->files & FILE_RESOLVE_UNIX,
	         "Landlock ABI 9: the paths of unix sockets are left to the monitor"},
	        {abi > 0 && abi < ABI_UDP_PORTS && wanted->ports & PORTS_UDP,
	         "Landlock ABI 10: UDP ports are left to the monitor"},
	};

	return choose(notes, COUNT(notes), list);
}
