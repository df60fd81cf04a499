#include "policy/describe/capabilities.h"

#include "policy/core/tables/rows.h"
#include "policy/describe/families.h"

#include <errno.h>
#include <linux/netlink.h>
#include <linux/prctl.h>
#include <string.h>

/* clang-format off */
#define ROW(operation, error, capability) {OP_##operation, error, CAP_##capability}
static const struct row {
	uint16_t operation;
	uint8_t error, capability;
} rows[] = {
	ROW(setuid, EPERM, SETUID), ROW(setreuid, EPERM, SETUID), ROW(setresuid, EPERM, SETUID),
	ROW(setgid, EPERM, SETGID), ROW(setregid, EPERM, SETGID), ROW(setresgid, EPERM, SETGID),
	ROW(setgroups, EPERM, SETGID), ROW(prctl, EPERM, SETPCAP),
	ROW(chown, EPERM, CHOWN), ROW(fchown, EPERM, CHOWN), ROW(mknod, EPERM, MKNOD), ROW(chroot, EPERM, SYS_CHROOT),
	ROW(chmod, EPERM, FOWNER), ROW(fchmod, EPERM, FOWNER), ROW(utime, EPERM, FOWNER), ROW(link, EPERM, FOWNER),
	ROW(unlink, EPERM, FOWNER), ROW(rmdir, EPERM, FOWNER), ROW(rename, EPERM, FOWNER),
	ROW(kill, EPERM, KILL), ROW(tgkill, EPERM, KILL), ROW(ptrace, EPERM, SYS_PTRACE),
	ROW(bind, EACCES, NET_BIND_SERVICE), ROW(socket, EPERM, NET_RAW),
	/* The kernel refuses a message to its audit log in a reply, and not in the result of any call. */
	ROW(socket, 0, AUDIT_WRITE),
	ROW(setrlimit, EPERM, SYS_RESOURCE), ROW(setpriority, EACCES, SYS_NICE), ROW(setpriority, EPERM, SYS_NICE),
	ROW(sched_setscheduler, EPERM, SYS_NICE),
	ROW(mlock, ENOMEM, IPC_LOCK), ROW(mlock, EPERM, IPC_LOCK), ROW(mlockall, ENOMEM, IPC_LOCK),
	ROW(mlockall, EPERM, IPC_LOCK),
	ROW(settimeofday, EPERM, SYS_TIME), ROW(adjtimex, EPERM, SYS_TIME),
	ROW(mount, EPERM, SYS_ADMIN), ROW(umount, EPERM, SYS_ADMIN), ROW(pivot_root, EPERM, SYS_ADMIN),
	ROW(setns, EPERM, SYS_ADMIN), ROW(unshare, EPERM, SYS_ADMIN), ROW(sethostname, EPERM, SYS_ADMIN),
};
/* clang-format on */

uint64_t capabilities_of_call(enum call_id call)
{
	uint64_t set = call_rows[call].path_count || call_rows[call].has_address ? FILE_CAPABILITIES : 0;

	for (const uint16_t *operation = call_operations(call); *operation; operation++)
		for (const struct row *row = rows; row < rows + COUNT(rows); row++)
			set |= (uint64_t)(row->operation == *operation) << row->capability;
	return set;
}

static bool fits_arguments(const struct row *row, const struct request *request, const struct act *act)
{
	const uint64_t *fields = act->fields;

	switch (row->capability) {
	case CAP_AUDIT_WRITE:
		return fields[FIELD_socket_domain] == AF_NETLINK && fields[FIELD_socket_protocol] == NETLINK_AUDIT;
	case CAP_NET_BIND_SERVICE:
		return request->address.bytes.ss_family == AF_INET || request->address.bytes.ss_family == AF_INET6;
	case CAP_SETPCAP:
		return (int)request->arguments[0] == PR_CAPBSET_DROP || (int)request->arguments[0] == PR_SET_SECUREBITS;
	default:
		return true;
	}
}

uint64_t capability_for_failure(const struct request *request, long result, uint64_t candidates)
{
	bool writes = false;

	for (const struct act *act = request->acts; act < request->acts + request->act_count; act++)
		for (const struct row *row = rows; row < rows + COUNT(rows); row++)
			if (row->operation == act->operation && row->error == -result &&
			    candidates >> row->capability & 1 && fits_arguments(row, request, act))
				return UINT64_C(1) << row->capability;
	if (result != -EACCES || !request->path_count)
		return 0;
	for (unsigned i = 0; i < request->path_count; i++)
		writes |= request->paths[i].access & ACCESS_WRITE || call_rows[request->call].has_address;
	return (writes ? 0 : candidates & CAPABILITY(DAC_READ_SEARCH)) ?: candidates & CAPABILITY(DAC_OVERRIDE);
}

void capabilities_print(struct text *text, uint64_t set)
{
	for (uint64_t left = set; left; left &= left - 1) {
		char buffer[32];
		struct text name = TEXT_OVER(buffer);

		family_print(&name, FAMILY_CAPABILITY, __builtin_ctzl(left));
		text_string(text, left == set ? "" : ", ");
		for (size_t at = buffer[0] == 'C' ? strlen("CAP_") : 0; at < name.length; at++)
			text_char(text,
			          buffer[at] >= 'A' && buffer[at] <= 'Z' ? (char)(buffer[at] | 0x20) : buffer[at]);
	}
}
