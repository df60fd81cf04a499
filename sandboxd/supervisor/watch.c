#include "sandboxd/supervisor/watch.h"

#include "base/raw.h"
#include "sandboxd/supervisor/budget.h"
#include "sandboxd/supervisor/tokens.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

#define TICK_MILLISECONDS 10
#define SLOW_TICK_MILLISECONDS 500 /* while all requests are blocked */
#define BLOCKED_TICKS 2            /* a request that has seen this many counts as blocked */
#define BLOCKED_LIMIT (budget_workers() * 3 / 4)
#define INTERRUPT_SIGNAL SIGURG

/* An event's data is a watch's serial number, or this bit and a token's cookie. 0 is the alarm. */
#define TOKEN_BIT (1UL << 63)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct watch *watches; /* the newest first */
static uint64_t last_serial;
static bool is_ticking; /* if not, a new request must ring the alarm */
static int events, alarm_bell;

static void do_nothing(int signal UNUSED)
{
}

static bool listen_to(int fd, uint32_t kinds, uint64_t data)
{
	return epoll_ctl(events, EPOLL_CTL_ADD, fd, &(struct epoll_event){.events = kinds, .data.u64 = data}) == 0;
}

bool watch_start(void)
{
	sigset_t interrupt;

	events = epoll_create1(0);
	alarm_bell = eventfd(0, EFD_NONBLOCK);
	sigemptyset(&interrupt);
	sigaddset(&interrupt, INTERRUPT_SIGNAL);
	return listen_to(alarm_bell, EPOLLIN | EPOLLET, 0) &&
	       sigaction(INTERRUPT_SIGNAL, &(struct sigaction){.sa_handler = do_nothing}, NULL) == 0 &&
	       sigprocmask(SIG_UNBLOCK, &interrupt, NULL) == 0;
}

bool watch_token(int socket, uint64_t cookie)
{
	return listen_to(socket, EPOLLONESHOT, TOKEN_BIT | cookie);
}

void watch_begin(struct watch *watch, int reply, pid_t process)
{
	*watch = (struct watch){.reply = reply, .process = process, .link = &watches};
	pthread_mutex_lock(&lock);
	watch->serial = ++last_serial;
	watch->next = watches;
	if (watches)
		watches->link = &watch->next;
	watches = watch;

	bool must_ring = !is_ticking;

	is_ticking = true;
	pthread_mutex_unlock(&lock);
	if (must_ring)
		eventfd_write(alarm_bell, 1);
}

void watch_end(struct watch *watch)
{
	pthread_mutex_lock(&lock);
	*watch->link = watch->next;
	if (watch->next)
		watch->next->link = watch->link;
	if (watch->ticks >= BLOCKED_TICKS)
		epoll_ctl(events, EPOLL_CTL_DEL, watch->reply, NULL);
	pthread_mutex_unlock(&lock);
}

static bool is_blocked(const struct watch *watch)
{
	return watch->ticks >= BLOCKED_TICKS && !watch->interruption;
}

/* The newest blocked call of the process that has the most, so that a flood costs only its sender. */
static struct watch *heaviest(void)
{
	struct watch *chosen = NULL;
	unsigned most = 0;

	for (struct watch *watch = watches; watch; watch = watch->next) {
		unsigned count = 0;

		for (const struct watch *other = watch; other && is_blocked(watch); other = other->next)
			count += is_blocked(other) && other->process == watch->process;
		if (count > most) {
			most = count;
			chosen = watch;
		}
	}
	return chosen;
}

static void shed_excess(unsigned blocked)
{
	while (blocked > BLOCKED_LIMIT) {
		struct watch *first = heaviest();

		for (struct watch *watch = first; watch && blocked > BLOCKED_LIMIT; watch = watch->next)
			if (is_blocked(watch) && watch->process == first->process) {
				watch->interruption = INTERRUPTION_EXCESS;
				blocked--;
			}
	}
}

/* Whether there is more to do at the next tick. */
static bool tick(void)
{
	static uint64_t serial_before;
	bool goes_on = last_serial != serial_before;
	unsigned blocked = 0;

	serial_before = last_serial;
	for (struct watch *watch = watches; watch; watch = watch->next) {
		if (watch->ticks < BLOCKED_TICKS && ++watch->ticks == BLOCKED_TICKS &&
		    !listen_to(watch->reply, EPOLLRDHUP | EPOLLONESHOT, watch->serial))
			watch->interruption = INTERRUPTION_EXCESS;
		/* There is no hang-up while another process has the caller's end, be it the supervisor itself. */
		if (is_blocked(watch) && RAW(getsid, watch->process) == -ESRCH)
			watch->interruption = INTERRUPTION_ASKED;
		blocked += is_blocked(watch);
	}
	shed_excess(blocked);
	/* The signal may arrive just before the call blocks, so it is sent until the request has ended. */
	for (const struct watch *watch = watches; watch; watch = watch->next) {
		if (watch->interruption && watch->thread)
			RAW(tkill, watch->thread, INTERRUPT_SIGNAL);
		goes_on |= !is_blocked(watch);
	}
	return goes_on;
}

static void note_hang_up(uint64_t serial)
{
	for (struct watch *watch = watches; watch; watch = watch->next)
		if (watch->serial == serial)
			watch->interruption = INTERRUPTION_ASKED;
}

void watch_for_ever(void)
{
	for (int timeout = -1;;) {
		struct epoll_event ready[64];
		int count = epoll_wait(events, ready, COUNT(ready), timeout);

		for (int i = 0; i < count; i++)
			if (ready[i].data.u64 & TOKEN_BIT)
				token_closed(ready[i].data.u64 & ~TOKEN_BIT);
		pthread_mutex_lock(&lock);
		for (int i = 0; i < count; i++)
			note_hang_up(ready[i].data.u64);
		is_ticking = tick();
		timeout = is_ticking ? TICK_MILLISECONDS : watches ? SLOW_TICK_MILLISECONDS : -1;
		pthread_mutex_unlock(&lock);
	}
}
