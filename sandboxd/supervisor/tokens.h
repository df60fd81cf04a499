/*
 * A token is a socket that stands for what its holders have given up. The kernel shows nobody a process's Landlock
 * domain, and shows its root only to a tracer. So when a process narrows either, or fires a trigger, its runtime
 * exchanges the token for a narrower one and closes the old. Code that is hostile before that moment could as well not
 * have narrowed anything, and code that is hostile afterwards has no wider token to show.
 */
#pragma once

#include "sandboxd/abi/packets.h"
#include "sandboxd/supervisor/domain.h"

#define ROOT_LIMIT 32

struct token {
	struct domain *domain; /* the holders' own Landlock rulesets, or NULL */
	bool has_moved;        /* their namespaces may not be the supervisor's */
	unsigned fired;        /* the triggers of `until` */
	unsigned root_count;
	struct {
		dev_t device;
		ino_t inode;
	} roots[ROOT_LIMIT]; /* each directory that has been their root */

	/* Private to tokens.c. */
	uint64_t cookie;
	int peer;
	unsigned users;
	struct token *next;
};

/* Unlike an inode number, a socket's cookie is never given out twice. 0 for any other file. */
uint64_t cookie_of(int socket);

/* A new token's two ends. Returns the holders', or a negative errno. */
int token_pair(int *peer, uint64_t *cookie);
MUST_CHECK bool tokens_start(void);

/* The token that this descriptor is, to be released; or NULL. */
struct token *token_take(int fd);
void token_release(struct token *token);
/* All holders have closed it. */
void token_closed(uint64_t cookie);

/* Returns the descriptor of a narrower token, or a negative errno. */
int token_narrow(const struct token *wider, enum narrowing narrowing, int subject, unsigned triggers);

bool token_confines_to(const struct token *token, const struct stat *directory);
