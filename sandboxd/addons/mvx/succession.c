#include "sandboxd/addons/mvx/succession.h"

#include "base/raw.h"
#include "sandboxd/abi/packets.h"
#include "sandboxd/addons/mvx/children.h"
#include "sandboxd/addons/mvx/ring.h"
#include "sandboxd/addons/mvx/sharing.h"
#include "sandboxd/addons/mvx/signals.h"
#include "sandboxd/runtime/channel/channel.h"
#include "sandboxd/runtime/descriptors/kept.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/time.h>

#define HOLD_SLEEPS 250        /* about two seconds */
#define TWIN_MILLISECONDS 1000 /* for which a follower that crashes waits for the leader to crash too */
#define LONGEST_GAP 65536      /* of closed numbers, after which no more descriptors are looked for */

static uint32_t is_abdicating;
static const struct member *dying;

static void pause_briefly(void)
{
	RAW(ppoll, NULL, 0, &(struct timespec){.tv_nsec = 1000000});
}

void succession_note_dying(const struct member *member, bool is_dying)
{
	if (!is_leading || member->ring->is_dying == is_dying)
		return;
	SHARED_STORE(member->ring->is_dying, is_dying);
	__atomic_compare_exchange_n(&dying, &(const struct member *){is_dying ? NULL : member},
	                            is_dying ? member : NULL, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
}

bool succession_has_dying_thread(void)
{
	return SHARED_LOAD(dying);
}

bool succession_is_near(void)
{
	return SHARED_LOAD(is_abdicating);
}

static _Noreturn void stop_thread(void)
{
	for (;;)
		RAW(ppoll, NULL, 0, NULL);
}

void succession_heed(struct member *member)
{
	if (!succession_is_near())
		return;
	SHARED_STORE(member->is_in_call, false);
	stop_thread();
}

/* Each must record the call that it is in, or the heir would make it again. */
static bool stop_other_threads(void)
{
	for (unsigned waited = 0; waited < MVX_STUCK_SECONDS * 1000; waited++) {
		bool is_busy = false;

		for (struct thread *thread = thread_list(); thread; thread = thread->next) {
			const struct member *other =
			        thread->is_free || thread == thread_self() ? NULL : *member_of(thread);

			if (other && SHARED_LOAD(other->is_in_call) && !SHARED_LOAD(own_seat(other)->has_finished)) {
				signals_interrupt(other);
				is_busy = true;
			}
		}
		thread_list_done();
		if (!is_busy)
			return true;
		pause_briefly();
	}
	return false;
}

/* Under the full floor the supervisor passes the packets on, in any order. So the last one says how many there are. */
static bool send_packet(struct packet *packet, unsigned total)
{
	packet_header(packet)->arguments[0] = total;
	return (sandbox.settings->is_supervised ? channel_tell(packet)
	                                        : packet_send(packet, descriptor(DESCRIPTOR_BEQUESTS), 0)) == 0;
}

/* A descriptor's key is twice its number, plus 1 if it is closed on exec. The last packet has the alarm too. */
static void bequeath_descriptors(void)
{
	_Alignas(16) char memory[BEQUEST_SIZE];
	struct packet packet;
	unsigned sent = 0;

	packet_start(&packet, memory, sizeof memory, REQUEST_BEQUEST);
	for (int fd = 0, last = 0; fd - last < LONGEST_GAP; fd++) {
		long flags = descriptor_is_kept(fd) ? -EBADF : RAW(fcntl, fd, F_GETFD);

		if (flags < 0)
			continue;
		last = fd;
		packet_lend(&packet, 2 * fd + (int)(flags & FD_CLOEXEC), fd);
		if (packet.descriptor_count < BEQUEST_DESCRIPTORS)
			continue;
		if (!send_packet(&packet, 0))
			return;
		sent++;
		packet_start(&packet, memory, sizeof memory, REQUEST_BEQUEST);
	}
	packet_lend(&packet, AT_FDCWD, (int)RAW(openat, AT_FDCWD, ".", O_PATH));
	RAW(getitimer, ITIMER_REAL, packet_header(&packet)->arguments + 1);
	send_packet(&packet, sent + 1);
}

static bool change_step(enum succession from, enum succession to)
{
	uint32_t expected = from;

	return __atomic_compare_exchange_n(&board->succession, &expected, to, false, __ATOMIC_SEQ_CST,
	                                   __ATOMIC_SEQ_CST);
}

static void abdicate(const struct member *member, int signal)
{
	if (__atomic_exchange_n(&is_abdicating, true, __ATOMIC_SEQ_CST))
		stop_thread();
	if (!stop_other_threads() || !change_step(SUCCESSION_NONE, SUCCESSION_CLAIMED))
		return;
	board->crash.signal = signal;
	board->crash.pid = (int32_t)RAW(getpid);
	board->crash.shown_pid = member ? member->shown.pid : board->crash.pid;
	board->crash.ring = member ? member->index : 0;
	SHARED_STORE(board->succession, SUCCESSION_ASKED);
	while (SHARED_LOAD(board->succession) == SUCCESSION_ASKED && followers_left())
		pause_briefly();
	if (SHARED_LOAD(board->succession) >= SUCCESSION_GRANTED)
		bequeath_descriptors();
	while (SHARED_LOAD(board->succession) >= SUCCESSION_GRANTED && followers_left())
		pause_briefly();
}

/* A crash that the leader has too is no difference. A follower never dumps core, which could replace the leader's. */
static void crash_in_follower(const struct member *member)
{
	for (unsigned waited = 0; member && waited < TWIN_MILLISECONDS; waited++) {
		if (SHARED_LOAD(member->ring->has_crashed)) {
			member_finish(member, true);
			RAW(exit_group, 0);
		}
		if (ring_unread(member))
			break;
		pause_briefly();
	}
	follower_drop("has crashed", "");
}

void succession_crash(const siginfo_t *info)
{
	const struct member *member = member_self();

	if (!is_crash_signal(info->si_signo))
		return;
	signals_pause_all();
	if (!is_leading) {
		crash_in_follower(member);
		return;
	}
	if (member)
		SHARED_STORE(member->ring->has_crashed, true);
	if (!in_lockstep() && followers_left() && !thread_self()->is_vfork_child)
		abdicate(member, info->si_signo);
}

/* The received descriptors have the lowest free numbers, which others of them may need. */
static bool place(struct packet *packet, unsigned index, int key)
{
	int target = key / 2;

	for (unsigned i = index; key >= 0 && i < packet->descriptor_count; i++)
		if (packet->descriptors[i] == target)
			packet->descriptors[i] = (int)RAW(fcntl, target, F_DUPFD, 0);
	if (key >= 0 && !descriptor_is_kept(target))
		RAW(close, target);

	CLEANUP(raw_close) int received = packet->descriptors[index];

	if (key == AT_FDCWD)
		return RAW(fchdir, received) == 0;
	return key < 0 || RAW(fcntl, received, key & 1 ? F_DUPFD_CLOEXEC : F_DUPFD, target) == target;
}

static bool inherit_descriptors(struct itimerval *alarm)
{
	_Alignas(16) char memory[BEQUEST_SIZE];
	struct packet packet;
	uint64_t total = 0;

	for (int fd = 0; fd <= 2; fd++)
		RAW(close, fd);
	for (uint64_t count = 0; !total || count < total; count++) {
		unsigned index = 0;
		int error;

		while ((error = packet_receive(&packet, memory, sizeof memory, descriptor(DESCRIPTOR_BEQUESTS), 0,
		                               NULL)) == -EINTR)
			;
		if (error)
			return false;
		if (packet_header(&packet)->arguments[0]) {
			total = packet_header(&packet)->arguments[0];
			memcpy(alarm, packet_header(&packet)->arguments + 1, sizeof *alarm);
		}
		for (const struct part *part = NULL; (part = packet_next(&packet, part));)
			if (part->kind == PART_DESCRIPTOR && !place(&packet, index++, (int)part->key))
				return false;
	}
	return true;
}

__attribute__((noinline)) static void take_over(const struct member *member)
{
	struct itimerval alarm = {0};

	if (!inherit_descriptors(&alarm))
		RAW(exit_group, EXIT_SANDBOX_FAILED);
	children_reap();
	SHARED_STORE(board->succession, SUCCESSION_INSTALLED);
	while (SHARED_LOAD(board->succession) == SUCCESSION_INSTALLED && followers_left())
		pause_briefly();
	if (SHARED_LOAD(board->leader) != own_version())
		RAW(exit_group, EXIT_SANDBOX_FAILED);
	heir_pid = (struct renaming){member->shown.pid, member->real.pid};
	RAW(setitimer, ITIMER_REAL, &alarm, NULL);
	SHARED_STORE(is_leading, true);
}

void succession_consider(struct member *member)
{
	if (SHARED_LOAD(board->succession) == SUCCESSION_GRANTED && board->heir == own_version() &&
	    board->crash.shown_pid == member->shown.pid && change_step(SUCCESSION_GRANTED, SUCCESSION_INSTALLING))
		take_over(member);
}

bool succession_hold(struct member *member, uint32_t position)
{
	uint32_t leader = SHARED_LOAD(board->leader), never = 0;

	SHARED_STORE(own_seat(member)->is_holding, true);
	for (unsigned sleeps = 0; !in_lockstep() && !is_leading && SHARED_LOAD(board->leader) == leader; sleeps++) {
		bool is_crashing =
		        SHARED_LOAD(board->succession) != SUCCESSION_NONE || SHARED_LOAD(member->ring->is_dying);

		if (SHARED_LOAD(board->leader) == leader &&
		    (has_reached(SHARED_LOAD(member->ring->last_ordinary), position + 1) ||
		     (sleeps >= HOLD_SLEEPS && !is_crashing)))
			break;
		follower_sleep(member, (uintptr_t)&never, 0, true);
	}
	SHARED_STORE(own_seat(member)->is_holding, false);
	if (SHARED_LOAD(board->leader) == leader)
		return false;
	member->limit = member->position = SHARED_LOAD(member->ring->resume_at);
	ring_release(member);
	return true;
}
