#include "sandboxd/supervisor/domain.h"

#include "base/raw.h"
#include "guards/floor/landlock.h"
#include "sandboxd/supervisor/state.h"

#include <linux/kcmp.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#define DOMAIN_LIMIT 1024

struct job {
	void (*body)(void *);
	void *argument;
	bool has_run;
	sem_t ended;
};

struct domain {
	int ruleset; /* the innermost */
	bool is_enforced;
	atomic_uint users;
	struct job *job; /* NULL ends the thread */
	sem_t started, has_job, is_free;
};

static atomic_uint domain_count;

static void wait_for(sem_t *semaphore)
{
	while (sem_wait(semaphore) < 0)
		continue;
}

static void *run_job(void *argument)
{
	struct job *job = argument;

	job->body(job->argument);
	job->has_run = true;
	sem_post(&job->ended);
	return NULL;
}

static void *keep_domain(void *argument)
{
	struct domain *domain = argument;

	domain->is_enforced = landlock_enforce(domain->ruleset, LANDLOCK_LOG_NOTHING) == 0;
	sem_post(&domain->started);
	for (;;) {
		wait_for(&domain->has_job);

		struct job *job = domain->job;

		if (!job)
			break;
		sem_post(&domain->is_free);
		if (!thread_start(run_job, job))
			sem_post(&job->ended);
	}
	close(domain->ruleset);
	free(domain);
	domain_count--;
	return NULL;
}

static void hand_over(struct domain *domain, struct job *job)
{
	wait_for(&domain->is_free);
	domain->job = job;
	sem_post(&domain->has_job);
}

bool domain_run(struct domain *domain, void (*body)(void *), void *argument)
{
	struct job job = {.body = body, .argument = argument};

	if (!domain) {
		body(argument);
		return true;
	}
	sem_init(&job.ended, 0, 0);
	hand_over(domain, &job);
	wait_for(&job.ended);
	return job.has_run;
}

void domain_hold(struct domain *domain)
{
	if (domain)
		domain->users++;
}

void domain_release(struct domain *domain)
{
	if (domain && --domain->users == 0)
		hand_over(domain, NULL);
}

static void start_keeper(void *argument)
{
	struct domain *domain = argument;

	domain->users = thread_start(keep_domain, domain);
}

struct domain *domain_nest(struct domain *outer, int ruleset)
{
	/* Each thread of a program may enforce the same ruleset. It can only have grown since, and so adds nothing. */
	if (outer && RAW(kcmp, RAW(gettid), RAW(gettid), KCMP_FILE, outer->ruleset, ruleset) == 0) {
		domain_hold(outer);
		return outer;
	}

	struct domain *domain = domain_count < DOMAIN_LIMIT ? calloc(1, sizeof *domain) : NULL;

	if (!domain)
		return NULL;
	domain->ruleset = fcntl(ruleset, F_DUPFD, 0);
	sem_init(&domain->started, 0, 0);
	sem_init(&domain->has_job, 0, 0);
	sem_init(&domain->is_free, 0, 1);
	if (!domain_run(outer, start_keeper, domain) || !domain->users) {
		raw_close(&domain->ruleset);
		free(domain);
		return NULL;
	}
	domain_count++;
	wait_for(&domain->started);
	if (domain->is_enforced)
		return domain;
	domain_release(domain);
	return NULL;
}
