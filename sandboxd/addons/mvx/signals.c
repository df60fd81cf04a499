#include "sandboxd/addons/mvx/signals.h"

#include "base/raw.h"
#include "sandboxd/addons/mvx/events.h"
#include "sandboxd/addons/mvx/ring.h"
#include "sandboxd/addons/mvx/sharing.h"
#include "sandboxd/addons/mvx/succession.h"
#include "sandboxd/addons/mvx/user_data.h"
#include "sandboxd/runtime/cpu/cpu.h"
#include "sandboxd/runtime/signals/actions.h"

#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>

/* A program that makes no call for so long gets its signal anyway, and its followers wherever they are then. */
#define OVERDUE_NANOSECONDS 100000000

static void raise_again(const struct member *member, const siginfo_t *info)
{
	RAW(rt_tgsigqueueinfo, member->real.pid, member->real.tid, info->si_signo, info);
}

void signals_interrupt(const struct member *other)
{
	siginfo_t info = {.si_signo = SIGSYS, .si_code = SI_QUEUE};

	info.si_value.sival_int = MARK_INTERRUPT;
	raise_again(other, &info);
}

static bool start_timer(struct member *member)
{
	struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGSYS};
	const struct timespec period = {.tv_nsec = OVERDUE_NANOSECONDS};
	int timer;

	event.sigev_value.sival_int = MARK_OVERDUE;
	event._sigev_un._tid = member->real.tid;
	if (RAW(timer_create, CLOCK_MONOTONIC, &event, &timer) < 0)
		return false;
	member->timer = timer + 1;
	RAW(timer_settime, timer, 0, (&(struct itimerspec){period, period}), NULL);
	return true;
}

static bool stash(struct member *member, const siginfo_t *info)
{
	for (unsigned i = 0; i < member->stashed; i++)
		if (member->stash[i].si_signo == info->si_signo && info->si_signo < __SIGRTMIN)
			return true;
	if (member->stashed == STASH_LIMIT || (!member->timer && !start_timer(member)))
		return false;
	member->stash[member->stashed++] = *info;
	return true;
}

static siginfo_t take_oldest(struct member *member)
{
	siginfo_t info = member->stash[0];

	memmove(member->stash, member->stash + 1, --member->stashed * sizeof info);
	if (!member->stashed) {
		RAW(timer_delete, member->timer - 1);
		member->timer = 0;
	}
	return info;
}

static void record(struct member *member, const siginfo_t *info)
{
	const struct thread_signals *signals = &thread_self()->signals;
	struct signal_event event = {EVENT_SIGNAL, signals->in_wait, succession_has_dying_thread(), signals->wait_mask,
	                             *info};

	if (event.is_from_crash)
		succession_note_dying(member, true);
	ring_put(member, &event, sizeof event);
	ring_publish(member);
}

static bool next_is_signal(struct member *member)
{
	uint8_t kind = 0;

	if (ring_has(member, sizeof(struct signal_event)))
		ring_peek(member, member->position, &kind, sizeof kind);
	return kind == EVENT_SIGNAL;
}

/* Its number is 0 if it was among the last words of a leader that has crashed. */
static struct signal_event take_event(struct member *member)
{
	struct signal_event event;

	ring_take(member, &event, sizeof event);
	if (event.is_from_crash && succession_hold(member, member->position - sizeof event))
		return (struct signal_event){0};
	ring_release(member);
	if (event.info.si_signo < 1 || event.info.si_signo > SIGNAL_COUNT)
		follower_drop("has found the leader's record damaged", "");
	user_data_in_signal(&event.info);
	return event;
}

static bool take_mark(struct member *member, const siginfo_t *info, struct context *context)
{
	if (info->si_code == SI_QUEUE && info->si_value.sival_int == MARK_INTERRUPT) {
		if (member->is_in_call) {
			thread_self()->signal_waits = true;
			context_interrupt(context);
		}
		return true;
	}
	if ((info->si_code != SI_TIMER && info->si_code != SI_QUEUE) || info->si_value.sival_int != MARK_OVERDUE)
		return false;
	if (!member->is_in_call && (is_leading ? member->stashed : next_is_signal(member))) {
		siginfo_t overdue = is_leading ? take_oldest(member) : take_event(member).info;

		member->lets_signal_through = true;
		raise_again(member, &overdue);
	}
	return true;
}

bool signals_take(struct member *member, const siginfo_t *info, struct context *context)
{
	if (info->si_signo == SIGSYS)
		return member && take_mark(member, info, context);
	if (is_crash_signal(info->si_signo))
		return false;
	if (!is_leading) {
		bool is_replayed = member && member->lets_signal_through;

		if (is_replayed)
			member->lets_signal_through = false;
		return !is_replayed;
	}
	if (!member || !member->writes || member->accepts_signals || !followers_left())
		return false;
	if (member->is_in_call || !member->lets_signal_through) {
		if (stash(member, info))
			return true;
		if (member->is_in_call)
			return false;
	}
	member->lets_signal_through = false;
	SHARED_STORE(member->ring->overdue_at, member->position + 1);
	record(member, info);
	return false;
}

bool signals_unstash(struct member *member)
{
	if (!member->stashed)
		return false;

	uint64_t mask = signals_pause();

	if (thread_self()->signals.deferred.si_signo)
		return true;
	while (member->stashed) {
		siginfo_t info = take_oldest(member);

		if (!(mask & SIGNAL_BIT(info.si_signo))) {
			signals_defer(&info, mask);
			return true;
		}
		raise_again(member, &info);
	}
	signals_resume(mask);
	return false;
}

bool signal_is_due(void)
{
	int signal = thread_self()->signals.deferred.si_signo;

	return signal && !is_crash_signal(signal);
}

void signals_record_due(struct member *member)
{
	record(member, &thread_self()->signals.deferred);
}

static bool would_block(int fd, short events)
{
	return !(RAW(fcntl, fd, F_GETFL) & O_NONBLOCK) &&
	       RAW(ppoll, (&(struct pollfd){fd, events, 0}), 1, &(struct timespec){0}) == 0;
}

bool signal_interrupts(const struct call *call)
{
	int fd = (int)call->arguments[0];

	if (is_wait(call->id) || actions_restart_call())
		return is_wait(call->id);
	switch (call_spelling(call->id)->operation) {
	case OP_read:
	case OP_readv:
	case OP_recvfrom:
	case OP_recvmsg:
	case OP_accept:
		return would_block(fd, POLLIN);
	case OP_write:
	case OP_writev:
	case OP_sendto:
	case OP_sendmsg:
		return would_block(fd, POLLOUT);
	case OP_wait4:
		return !(call->arguments[call->id == CALL_wait4 ? 2 : 3] & WNOHANG);
	default:
		return false;
	}
}

void signals_replay(struct member *member)
{
	struct thread_signals *signals = &thread_self()->signals;
	struct signal_event event = take_event(member);

	if (!event.info.si_signo)
		return;
	signals_defer(&event.info, signals_pause());
	signals->in_wait = event.in_wait;
	signals->wait_mask = event.wait_mask;
}
