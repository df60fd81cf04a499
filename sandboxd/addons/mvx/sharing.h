/* Which versions make a call. */
#pragma once

#include "sandboxd/addons/mvx/member.h"

enum sharing {
	SHARING_OWN,      /* each version makes it for itself, whenever it likes */
	SHARING_FUTEX,    /* an own wait, but whether it times out is the leader's to say */
	SHARING_AMBIENT,  /* it changes nothing, so a version may make more or fewer of these than the leader */
	SHARING_MASK,     /* ambient, and also made by each version: a change of the signal mask */
	SHARING_LEADER,   /* the leader makes it, and the followers get its result */
	SHARING_MIRRORED, /* the same, but it changes the process, so each follower makes it too if it has succeeded */
	SHARING_MAPPING,  /* the same, and each follower maps the file for itself */
	SHARING_SPAWN,
	SHARING_EXEC,
	SHARING_EXIT,
	SHARING_NONE, /* the followers cannot go on if it succeeds */
};

void sharing_start(void);
/* Whether a call of this kind can be anything but an own call. */
bool sharing_concerns(enum call_id call);
enum sharing sharing_of(struct member *member, const struct call *call);

/* What tells an ambient call from others of its kind. */
uint32_t ambient_key(const struct call *call);
bool is_sleep(enum call_id call);
/* Whether it only waits, and so fails with EINTR after any signal handler. */
bool is_wait(enum call_id call);
bool is_crash_signal(int signal);
