/* From the launcher to a supervisor that holds nothing of the program's, and waits for requests. */
#include "base/raw.h"
#include "sandboxd/supervisor/budget.h"
#include "sandboxd/supervisor/detach.h"
#include "sandboxd/supervisor/hints.h"
#include "sandboxd/supervisor/moves.h"
#include "sandboxd/supervisor/state.h"
#include "sandboxd/supervisor/tokens.h"
#include "sandboxd/supervisor/watch.h"

#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <unistd.h>

struct supervisor supervisor;

/* The kernel names a request's sender by its PID, and the supervisor looks that up in /proc. */
static bool proc_has_own_numbers(void)
{
	char shown[16] = {0};

	return readlink("/proc/self", shown, sizeof shown - 1) > 0 && strtol(shown, NULL, 10) == getpid();
}

int supervision_open(struct supervision *supervision, int *channel, int *token)
{
	int ends[2];

	if (!proc_has_own_numbers())
		return -ESRCH;
	if (socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) < 0 ||
	    setsockopt(ends[1], SOL_SOCKET, SO_PASSCRED, &(int){1}, sizeof(int)) < 0)
		return -errno;
	*channel = ends[0];
	supervision->channel = ends[1];
	supervision->channel_cookie = cookie_of(ends[0]);
	*token = token_pair(&supervision->token, &supervision->token_cookie);
	return *token < 0 ? *token : 0;
}

static bool load_regexes(void)
{
	uint32_t count = supervisor.policy->regex_count;

	supervisor.regexes = calloc(count + 1, sizeof(pcre2_code *));
	return supervisor.regexes &&
	       (!count || pcre2_serialize_decode(supervisor.regexes, (int32_t)count,
	                                         image_section(supervisor.policy, SECTION_REGEXES), NULL) > 0);
}

static bool open_proc(void)
{
	struct stat status;

	supervisor.proc = open("/proc", O_PATH | O_DIRECTORY);
	if (fstat(supervisor.proc, &status) < 0)
		return false;
	supervisor.proc_device = status.st_dev;
	return true;
}

/* If any step fails, the supervisor leaves, and the calls that need it fail. */
ON_DETACHED_STACK static void supervise(void *unused UNUSED)
{
	/* Each further arena would take 64 MiB of RLIMIT_AS. */
	mallopt(M_ARENA_MAX, 1);
	budget_start();
	supervisor.session = getsid(0);
	if (open_proc() && load_regexes() && identity_start() && moves_start() && watch_start() && tokens_start() &&
	    filter_supervisor()) {
		hints_start();
		if (workers_start())
			watch_for_ever();
	}
}

int supervisor_start(const struct supervision *supervision)
{
	int kept[6 + HINT_DESCRIPTORS] = {supervision->channel,       supervision->token,    supervision->log,
	                                  supervision->log_directory, supervision->bequests, supervision->site_cache};

	hints_open(supervision->settings, kept + 6);
	supervisor.given = *supervision;
	supervisor.policy = supervision->settings->policy;

	int error = detached_start(&(struct detached){"sandboxd", kept, COUNT(kept), supervise, NULL, true});

	raw_close(&supervision->channel);
	raw_close(&supervision->token);
	raw_close(&supervision->log);
	raw_close(&supervision->log_directory);
	raw_close(&supervision->site_cache);
	return error;
}
