/*
 * The kernel keeps a word of the program's for each descriptor in an epoll set and for each timer, and hands it back.
 * That is often a pointer, so each version keeps its own. An epoll set holds a token in its place, which stays valid
 * when a follower takes over.
 */
#pragma once

#include "sandboxd/monitor/call.h"

#include <signal.h>
#include <sys/epoll.h>

struct registration {
	struct epoll_event event; /* for the kernel */
	uint64_t *word, before;   /* to undo it */
};

void user_data_start(void);
/* Before a call. If it registers a descriptor, this notes the program's word, and points the call at a token. */
void user_data_before(struct call *call, struct registration *registration);
/* Once the program has the call's output, and the followers too. `arguments` are as the program gave them. */
void user_data_after(enum call_id call, const uint64_t *arguments, const struct registration *registration,
                     long result);
void user_data_in_signal(siginfo_t *info);
