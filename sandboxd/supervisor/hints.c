#include "sandboxd/supervisor/hints.h"

#include "base/raw.h"
#include "sandboxd/records/destinations.h"
#include "sandboxd/records/hint_tally.h"
#include "sandboxd/supervisor/state.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

/* The lock keeps `output` from being closed, and its number from being reused, during a write. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int output = -1, launched = -1;
static bool is_stalled;
static struct hint_tally tally;

void hints_open(const struct settings *settings, int kept[HINT_DESCRIPTORS])
{
	if (settings->gives_hints && settings->stderr_inode)
		launched = (int)RAW(pidfd_open, getpid(), 0);
	if (launched >= 0)
		output = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	kept[0] = launched < 0 ? -1 : launched;
	kept[1] = output;
}

static void let_go(void)
{
	pthread_mutex_lock(&lock);
	raw_close(&output);
	output = -1;
	pthread_mutex_unlock(&lock);
	raw_close(&launched);
}

static void *wait_for_launched(void *unused UNUSED)
{
	while (poll(&(struct pollfd){.fd = launched, .events = POLLIN}, 1, -1) < 0 && errno == EINTR)
		continue;
	let_go();
	return NULL;
}

void hints_start(void)
{
	if (output < 0 || !thread_start(wait_for_launched, NULL))
		let_go();
}

/* False if the supervisor has no stderr. A reader that has stalled is waited for once. */
static bool print(struct hint *hint)
{
	size_t length = strnlen(hint->line, sizeof hint->line - 1);

	/* The runtime has escaped the text already, unless it is hostile. */
	for (size_t i = 0; i < length; i++)
		if (hint->line[i] < ' ' || hint->line[i] > '~')
			hint->line[i] = '?';
	hint->line[length++] = '\n';
	pthread_mutex_lock(&lock);

	struct pollfd room = {.fd = output, .events = POLLOUT};

	if (room.fd >= 0)
		is_stalled = poll(&room, 1, is_stalled ? 0 : READER_WAIT_SECONDS * 1000) < 1;
	if (room.revents == POLLOUT)
		(void)!write(output, hint->line, length);
	pthread_mutex_unlock(&lock);
	return room.fd >= 0;
}

/* The text is only a claim, but the program can write as much to its stderr. */
void serve_hint(struct caller *caller)
{
	const struct part *part = packet_find(&caller->request, PART_REPORT, 0);

	if (!supervisor.given.settings->gives_hints || !part || part->size != sizeof(struct hint)) {
		caller_reply(caller, -EINVAL);
		return;
	}

	struct hint *hint = part_bytes(part);

	for (size_t i = 0; i < COUNT(hint->files); i++)
		hint->files[i].path[PATH_MAX - 1] = '\0';

	enum hint_fate fate = hint_tally_take(&tally, hint);

	caller_reply(caller, fate == HINT_IS_DUE && print(hint) ? HINT_IS_SETTLED : fate);
}
