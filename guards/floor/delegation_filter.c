/* What the full floor changes in the seccomp filter: it refuses the delegated calls, and pins the channel. */
#include "guards/floor/delegation.h"
#include "guards/floor/floor_state.h"
#include "policy/core/request/ioctl.h"
#include "policy/core/request/kernel_flags.h"

#include <linux/seccomp.h>
#include <netinet/in.h>

#define ARGUMENT(index) offsetof(struct seccomp_data, args[index])

static decision if_equal(struct floor *floor, unsigned argument, uint32_t value, decision then, decision otherwise)
{
	return decide_bits(&floor->decisions, ARGUMENT(argument), UINT32_MAX, value, then, otherwise);
}

/*
 * Landlock asks for the rights of the access mode alone. So it would pass mode 3, and O_RDONLY with O_CREAT or O_TRUNC,
 * where the policy asks for the right to write. O_PATH is a look-up, which the runtime needs.
 */
static decision open_decision(struct floor *floor, enum call_id call)
{
	struct decisions *decisions = &floor->decisions;
	decision by_landlock = floor->calls[call].delegation == DELEGATE_SOME ? END_ALLOW : END_EACCES;
	unsigned flags = call == CALL_openat ? ARGUMENT(2) : ARGUMENT(1);

	if (call == CALL_creat)
		return by_landlock;
	/* The runtime takes ENOSYS as the sign to resolve a path without this call. */
	if (call == CALL_openat2)
		return END_ENOSYS;

	decision reading = decide_bits(decisions, flags, O_TRUNC | OPEN_CREATES, 0, by_landlock, END_EACCES);
	decision writing = decide_bits(decisions, flags, O_ACCMODE, O_ACCMODE, END_EACCES, by_landlock);

	return decide_bits(decisions, flags, O_PATH, O_PATH, END_ALLOW,
	                   decide_bits(decisions, flags, O_ACCMODE, O_RDONLY, reading, writing));
}

static decision if_among(struct floor *floor, struct ioctl_kinds list, decision then, decision otherwise)
{
	for (size_t i = 0; i < list.count; i++)
		otherwise = decide_bits(&floor->decisions, ARGUMENT(1), list.mask, list.kinds[i], then, otherwise);
	return otherwise;
}

/* The same choice as ioctl_changes_file() makes. */
static decision ioctl_decision(struct floor *floor, decision usual)
{
	decision writing =
	        if_among(floor, ioctl_file_system_types(), if_among(floor, ioctl_harmless(), usual, END_EACCES), usual);

	return decide_bits(&floor->decisions, ARGUMENT(1), (uint32_t)_IOC_DIRMASK << _IOC_DIRSHIFT,
	                   _IOC_READ << _IOC_DIRSHIFT, if_among(floor, ioctl_misdeclared(), END_EACCES, usual),
	                   writing);
}

static decision delegated_decision(struct floor *floor, enum call_id call, decision usual)
{
	if (floor->calls[call].delegation == DELEGATE_NEVER)
		return usual;
	if (floor->calls[call].delegation == DELEGATE_IMPOSSIBLE)
		return END_ENOSYS;
	if (call_spelling(call)->operation == OP_open)
		return open_decision(floor, call);
	if (floor->calls[call].delegation == DELEGATE_ALL)
		return END_EACCES;
	/* Landlock's grants are certain whatever the other arguments are. */
	if (floor_trusts_kernel(floor, call))
		return END_ALLOW;
	if (call == CALL_sendto)
		return if_equal(floor, 4, 0,
		                decide_bits(&floor->decisions, ARGUMENT(4) + 4, UINT32_MAX, 0, usual, END_EACCES),
		                END_EACCES);
	return call == CALL_ioctl ? ioctl_decision(floor, usual) : usual;
}

bool floor_guards_channel(const struct floor *floor, enum call_id call)
{
	switch (call_spelling(call)->operation) {
	case OP_close:
	case OP_close_range:
	case OP_dup:
	case OP_dup2:
	case OP_fcntl:
	case OP_ioctl:
	case OP_setsockopt:
	case OP_getsockopt:
	case OP_shutdown:
		return floor->pinned_channel;
	default:
		return false;
	}
}

static decision channel_guarded(struct floor *floor, enum call_id call, decision usual)
{
	struct decisions *decisions = &floor->decisions;
	uint32_t channel = floor->pinned_channel;

	if (call == CALL_close_range)
		return decide_at_least(decisions, ARGUMENT(0), UINT32_MAX, channel + 1, usual,
		                       decide_at_least(decisions, ARGUMENT(1), UINT32_MAX, channel, END_EPERM, usual));
	if (call_spelling(call)->operation == OP_dup2)
		usual = if_equal(floor, 1, channel, END_EPERM, usual);
	/* The listener of a filter of the program's own can put a descriptor at any number. */
	if (call == CALL_ioctl)
		usual = decide_bits(decisions, ARGUMENT(1), IOCTL_KIND_MASK,
		                    SECCOMP_IOCTL_NOTIF_ADDFD & IOCTL_KIND_MASK, END_EPERM, usual);
	return if_equal(floor, 0, channel, END_EPERM, usual);
}

decision delegation_decision(struct floor *floor, enum call_id call, decision usual)
{
	bool holds_addresses = floor->calls[CALL_connect].delegation || floor->calls[CALL_bind].delegation;

	usual = delegated_decision(floor, call, usual);
	/* SCTP binds and connects through socket options too. */
	if (holds_addresses && (call == CALL_setsockopt || call == CALL_getsockopt))
		usual = if_equal(floor, 1, IPPROTO_SCTP, END_EPERM, usual);
	if (call == CALL_sendmsg && floor->pinned_channel)
		return if_equal(floor, 0, floor->pinned_channel, END_ALLOW, usual);
	return floor_guards_channel(floor, call) ? channel_guarded(floor, call, usual) : usual;
}
