/* No call is made that would change nothing: a service manager's filter may end the process for it. */
#include "guards/floor/privileges.h"

#include <errno.h>
#include <grp.h>
#include <limits.h>
#include <linux/securebits.h>
#include <pwd.h>
#include <stdlib.h>
#include <sys/capability.h>
#include <unistd.h>

#define CAPABILITY_LIMIT 64

static void release(cap_t *state)
{
	cap_free(*state);
}

static uint64_t set_of(cap_t state, cap_flag_t flag)
{
	uint64_t set = 0;
	cap_flag_value_t value;

	for (int bit = 0; bit < CAPABILITY_LIMIT && cap_get_flag(state, bit, flag, &value) == 0; bit++)
		set |= (uint64_t)(value == CAP_SET) << bit;
	return set;
}

/* A capability can be ambient only while it is inheritable. */
static uint64_t ambient_set(cap_t state)
{
	uint64_t set = 0;

	for (uint64_t rest = set_of(state, CAP_INHERITABLE); rest; rest &= rest - 1)
		if (cap_get_ambient(__builtin_ctzll(rest)) == 1)
			set |= rest & -rest;
	return set;
}

/* Without CAP_SETPCAP neither can change, and no_new_privs alone keeps an exec from giving anything back. */
static const char *bound(uint64_t kept)
{
	for (int bit = 0; bit < cap_max_bits(); bit++)
		if (!(kept >> bit & 1) && cap_drop_bound(bit) < 0)
			return "cannot shrink the bounding set of capabilities";

	/* From here on, being root gives a program nothing at exec. */
	unsigned old = cap_get_secbits(), wanted = old | SECBIT_NOROOT | SECBIT_NOROOT_LOCKED;

	return old & SECBIT_NOROOT_LOCKED || cap_set_secbits(wanted) == 0 ? NULL : "cannot set the securebits";
}

const struct passwd *privileges_user(const char *name)
{
	char *end;
	const struct passwd *user = getpwnam(name);
	unsigned long number = strtoul(name, &end, 10);

	return user || *name < '0' || *name > '9' || *end || number >= UINT32_MAX ? user : getpwuid(number);
}

static bool are_among(const gid_t *some, int count, const gid_t *all, int total, gid_t primary)
{
	for (int i = 0; i < count; i++) {
		bool found = some[i] == primary;

		for (int j = 0; j < total && !found; j++)
			found = some[i] == all[j];
		if (!found)
			return false;
	}
	return true;
}

static bool has_groups_of(const struct passwd *user)
{
	gid_t *held = calloc(2UL * NGROUPS_MAX, sizeof *held);

	if (!held)
		return false;

	gid_t *wanted = held + NGROUPS_MAX;
	int held_count = getgroups(NGROUPS_MAX, held), wanted_count = NGROUPS_MAX;
	bool are_same = held_count >= 0 && getgrouplist(user->pw_name, user->pw_gid, wanted, &wanted_count) >= 0 &&
	                are_among(held, held_count, wanted, wanted_count, user->pw_gid) &&
	                are_among(wanted, wanted_count, held, held_count, user->pw_gid);

	free(held);
	return are_same;
}

static bool is_already(const struct passwd *user)
{
	uid_t users[3];
	gid_t groups[3];

	if (getresuid(&users[0], &users[1], &users[2]) < 0 || getresgid(&groups[0], &groups[1], &groups[2]) < 0)
		return false;
	for (size_t i = 0; i < COUNT(users); i++)
		if (users[i] != user->pw_uid || groups[i] != user->pw_gid)
			return false;
	return has_groups_of(user);
}

static const char *become(const struct passwd *user)
{
	uid_t uid = user->pw_uid;
	gid_t gid = user->pw_gid;

	if (initgroups(user->pw_name, gid) < 0 || setresgid(gid, gid, gid) < 0)
		return "--user: cannot take the user's groups";
	/* This keeps the permitted set. */
	return cap_setuid(uid) == 0 ? NULL : "--user: cannot become the user";
}

/* The ambient set is what an ordinary program keeps at exec. It follows the other two as they shrink. */
static const char *keep_only(uint64_t kept)
{
	CLEANUP(release) cap_t old = cap_get_proc();
	CLEANUP(release) cap_t wanted = cap_init();

	if (!old || !wanted)
		return "cannot read the capabilities";
	for (uint64_t rest = kept; rest; rest &= rest - 1)
		for (cap_flag_t flag = CAP_EFFECTIVE; flag <= CAP_INHERITABLE; flag++)
			cap_set_flag(wanted, flag, 1, &(cap_value_t){__builtin_ctzll(rest)}, CAP_SET);
	if (cap_compare(old, wanted) != 0 && cap_set_proc(wanted) < 0)
		return "cannot drop capabilities";
	for (uint64_t rest = kept & ~ambient_set(wanted); rest; rest &= rest - 1)
		if (cap_set_ambient(__builtin_ctzll(rest), CAP_SET) < 0)
			return "cannot keep a capability through exec";
	return NULL;
}

const char *privileges_drop(const char *name, uint64_t kept)
{
	const struct passwd *user = name ? privileges_user(name) : NULL;
	bool names_none = kept == UINT64_MAX;

	errno = 0;
	if (name && !user)
		return "no such user";
	if (user && is_already(user))
		user = NULL;
	if (names_none && (!user || user->pw_uid == 0))
		return user ? become(user) : NULL;

	CLEANUP(release) cap_t state = cap_get_proc();

	if (!state)
		return "cannot read the capabilities";
	kept &= names_none ? ambient_set(state) : set_of(state, CAP_PERMITTED);

	const char *failed = set_of(state, CAP_EFFECTIVE) >> CAP_SETPCAP & 1 ? bound(kept) : NULL;

	if (!failed && user)
		failed = become(user);
	return failed ? failed : keep_only(kept);
}

uint64_t privileges_held(void)
{
	CLEANUP(release) cap_t state = cap_get_proc();

	return state ? set_of(state, CAP_EFFECTIVE) : 0;
}
