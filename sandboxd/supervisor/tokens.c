#include "sandboxd/supervisor/tokens.h"

#include "base/raw.h"
#include "sandboxd/supervisor/budget.h"
#include "sandboxd/supervisor/state.h"
#include "sandboxd/supervisor/watch.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct token first, *narrowed; /* the first is never closed, since one holder could shut it down for all */
static unsigned narrowed_count;

uint64_t cookie_of(int socket)
{
	uint64_t cookie = 0;

	getsockopt(socket, SOL_SOCKET, SO_COOKIE, &cookie, &(socklen_t){sizeof cookie});
	return cookie;
}

int token_pair(int *peer, uint64_t *cookie)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) < 0)
		return -errno;
	/* A descriptor that was sent to it would stay open for as long as the token. */
	shutdown(ends[1], SHUT_RD);
	*peer = ends[1];
	*cookie = cookie_of(ends[0]);
	return ends[0];
}

bool tokens_start(void)
{
	first.cookie = supervisor.given.token_cookie;
	return first.cookie;
}

struct token *token_take(int fd)
{
	uint64_t cookie = cookie_of(fd);
	struct token *token;

	if (cookie == first.cookie)
		return &first;
	pthread_mutex_lock(&lock);
	for (token = narrowed; token && token->cookie != cookie;)
		token = token->next;
	if (token)
		token->users++;
	pthread_mutex_unlock(&lock);
	return token;
}

static void destroy(struct token *token)
{
	domain_release(token->domain);
	raw_close(&token->peer);
	free(token);
}

void token_release(struct token *token)
{
	if (!token || token == &first)
		return;
	pthread_mutex_lock(&lock);

	bool is_last = --token->users == 0;

	pthread_mutex_unlock(&lock);
	if (is_last)
		destroy(token);
}

void token_closed(uint64_t cookie)
{
	struct token **link = &narrowed, *token;

	pthread_mutex_lock(&lock);
	while ((token = *link) && token->cookie != cookie)
		link = &token->next;
	if (token) {
		*link = token->next;
		narrowed_count--;
	}
	pthread_mutex_unlock(&lock);
	token_release(token);
}

bool token_confines_to(const struct token *token, const struct stat *directory)
{
	for (unsigned i = 0; i < token->root_count; i++)
		if (token->roots[i].device == directory->st_dev && token->roots[i].inode == directory->st_ino)
			return true;
	return false;
}

static bool add_root(struct token *token, int directory)
{
	struct stat status;

	if (fstat(directory, &status) < 0)
		return false;
	if (token_confines_to(token, &status))
		return true;
	if (token->root_count == ROOT_LIMIT)
		return false;
	token->roots[token->root_count].device = status.st_dev;
	token->roots[token->root_count++].inode = status.st_ino;
	return true;
}

static bool narrow(struct token *token, enum narrowing narrowing, int subject)
{
	if (narrowing == NARROW_RULESET) {
		token->domain = domain_nest(token->domain, subject);
		return token->domain;
	}
	domain_hold(token->domain);
	if (narrowing == NARROW_PHASE)
		return true;
	token->has_moved = true;
	return narrowing == NARROW_NAMESPACES || (narrowing == NARROW_ROOT && add_root(token, subject));
}

static bool enlist(struct token *token)
{
	pthread_mutex_lock(&lock);

	bool has_room = narrowed_count < budget_tokens() && token->cookie && watch_token(token->peer, token->cookie);

	if (has_room) {
		token->next = narrowed;
		narrowed = token;
		narrowed_count++;
	}
	pthread_mutex_unlock(&lock);
	return has_room;
}

int token_narrow(const struct token *wider, enum narrowing narrowing, int subject, unsigned triggers)
{
	struct token *token = malloc(sizeof *token);

	if (!token)
		return -ENOMEM;
	pthread_mutex_lock(&lock);
	*token = *wider;
	pthread_mutex_unlock(&lock);
	token->peer = -1;
	token->users = 1;
	token->fired |= triggers;

	int held = narrow(token, narrowing, subject) ? token_pair(&token->peer, &token->cookie) : -EINVAL;

	if (held >= 0 && enlist(token))
		return held;
	raw_close(&held);
	destroy(token);
	return held < 0 ? held : -ENOMEM;
}
