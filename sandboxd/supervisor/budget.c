/*
 * Half of the table is for the workers, an eighth each for surpluses, for tokens and for their rulesets, and the rest
 * for requests that have arrived and are about to be turned away.
 */
#include "sandboxd/supervisor/budget.h"

#include <pthread.h>
#include <sys/resource.h>

#define WORKER_LIMIT 1024
#define LEAST_WORKERS 4
#define TOKEN_LIMIT 8192
#define USUAL_LOANS 6 /* the reply's socket, the token, the root, the working directory and two arguments */
#define PER_WORKER 8  /* few requests have all of those, and pins too */

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct surplus *surpluses;
static size_t table_size;

void budget_start(void)
{
	struct rlimit limit = {0};

	getrlimit(RLIMIT_NOFILE, &limit);
	table_size = setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max}) == 0 ? limit.rlim_max
	                                                                                             : limit.rlim_cur;
}

unsigned budget_workers(void)
{
	return (unsigned)larger(smaller(table_size / 2 / PER_WORKER, WORKER_LIMIT), LEAST_WORKERS);
}

unsigned budget_tokens(void)
{
	return (unsigned)smaller(table_size / 8, TOKEN_LIMIT);
}

/* One request is always admitted. A process gets a second only while it leaves half of the share to others. */
static bool has_room_for(const struct surplus *wanted)
{
	size_t share = table_size / 8, all = wanted->count, own = wanted->count;

	for (const struct surplus *surplus = surpluses; surplus; surplus = surplus->next) {
		all += surplus->count;
		own += surplus->process == wanted->process ? surplus->count : 0;
	}
	return !surpluses || (all <= share && (own == wanted->count || own <= share / 2));
}

bool budget_admit(struct surplus *surplus, pid_t process, unsigned descriptors)
{
	*surplus = (struct surplus){process, descriptors > USUAL_LOANS ? descriptors - USUAL_LOANS : 0, NULL};
	if (!surplus->count)
		return true;
	pthread_mutex_lock(&lock);

	bool has_room = has_room_for(surplus);

	if (has_room) {
		surplus->next = surpluses;
		surpluses = surplus;
	}
	pthread_mutex_unlock(&lock);
	return has_room;
}

void budget_release(const struct surplus *surplus)
{
	struct surplus **link = &surpluses;

	if (!surplus->count)
		return;
	pthread_mutex_lock(&lock);
	while (*link != surplus)
		link = &(*link)->next;
	*link = surplus->next;
	pthread_mutex_unlock(&lock);
}
