/*
 * Under the full floor: which calls the kernel refuses although the policy may permit them, so that the supervisor must
 * make them. The seccomp filter answers those with EACCES, from either gate.
 */
#pragma once

#include "guards/floor/floor.h"

enum delegation {
	/* The kernel holds the call as under FLOOR_ON. What it cannot see of a rule stays with the monitor. */
	DELEGATE_NEVER,
	/* The kernel passes only uses that are certainly permitted, and the supervisor judges the others. */
	DELEGATE_SOME,
	/* The supervisor judges every use. */
	DELEGATE_ALL,
	/* The kernel cannot judge it, nor can the supervisor make it. It gets ENOSYS, and programs use an older call.
	 */
	DELEGATE_IMPOSSIBLE,
};

/* DELEGATE_NEVER unless the floor is full. */
enum delegation floor_delegation(const struct floor *floor, enum call_id call);

/* Whether any use of the call that the kernel lets succeed has the verdict `allow`, so that it need not be judged. */
bool floor_trusts_kernel(const struct floor *floor, enum call_id call);

/* The running kernel's Landlock ABI, or 0 if it has none. */
int floor_landlock_abi(const struct floor *floor);

/*
 * The runtime reaches the supervisor by sendmsg, whose destination seccomp cannot see. So where the policy restricts
 * that call, it passes only on the channel's number, and no call may put another socket there.
 */
bool floor_must_pin_channel(const struct floor *floor);
void floor_pin_channel(struct floor *floor, int channel);
/* Whether the filter looks at the call's arguments for the sake of that pin. */
bool floor_guards_channel(const struct floor *floor, enum call_id call);
