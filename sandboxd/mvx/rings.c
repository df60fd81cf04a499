/* Finds from the rings which threads have ended, which followers are stuck, and where their threads wait in a circle.
 */
#include "base/raw.h"
#include "sandboxd/mvx/coordinator.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define STRING(number) #number
#define SECONDS(number) STRING(number) " seconds"

/* What the threads of one follower have done in this tick. */
struct survey {
	uint32_t progress;
	bool has_backlog, all_wait, holds_up_leader, wants_turn;
	uint32_t first_wanted;
	bool twin_waits; /* that of the thread which has crashed */
};

static bool add_ring(struct coordinator *coordinator)
{
	struct watched_ring *ring = calloc(1, sizeof *ring);
	uint32_t index = ++coordinator->rings_seen;
	void *shared = mmap(NULL, sizeof(struct mvx_ring), PROT_READ | PROT_WRITE, MAP_SHARED, coordinator->file,
	                    (off_t)index * MVX_SLOT_SIZE);

	if (!ring || shared == MAP_FAILED) {
		free(ring);
		return false;
	}
	*ring = (struct watched_ring){.index = index, .shared = shared, .next = coordinator->rings};
	coordinator->rings = ring;
	return true;
}

static void find_new_rings(struct coordinator *coordinator)
{
	uint32_t count = smaller(SHARED_LOAD(coordinator->board->ring_count), coordinator->ring_limit);
	bool is_whole = true;

	while (is_whole && coordinator->rings_seen < count)
		is_whole = add_ring(coordinator);
	for (unsigned version = 0; !is_whole && version < coordinator->count; version++)
		if (is_following(coordinator, version))
			version_drop(coordinator, version, "has more threads than can be watched");
}

static void note_ends(const struct coordinator *coordinator, struct watched_ring *ring, bool checks_lives)
{
	for (unsigned version = 0; version < coordinator->count; version++) {
		const struct mvx_seat *seat = &ring->shared->seats[version];
		pid_t pid = SHARED_LOAD(seat->pid);

		ring->seats[version].is_gone =
		        SHARED_LOAD(seat->has_finished) ||
		        (checks_lives ? pid > 0 && tgkill(pid, SHARED_LOAD(seat->tid), 0) < 0 && errno == ESRCH
		                      : ring->seats[version].is_gone);
	}
}

static pid_t leaders_pid(const struct coordinator *coordinator, const struct watched_ring *ring)
{
	return SHARED_LOAD(ring->shared->seats[coordinator->leader].pid);
}

bool rings_show_process(struct coordinator *coordinator, pid_t pid)
{
	find_new_rings(coordinator);
	for (const struct watched_ring *ring = coordinator->rings; ring && pid; ring = ring->next)
		if (leaders_pid(coordinator, ring) == pid)
			return true;
	return false;
}

bool rings_show_other_process(const struct coordinator *coordinator, pid_t pid)
{
	for (const struct watched_ring *ring = coordinator->rings; ring; ring = ring->next)
		if (leaders_pid(coordinator, ring) && leaders_pid(coordinator, ring) != pid &&
		    !ring->seats[coordinator->leader].is_gone)
			return true;
	return false;
}

static bool has_backlog(const struct watched_ring *ring, unsigned version)
{
	const struct mvx_seat *seat = &ring->shared->seats[version];

	return !ring->seats[version].is_gone && SHARED_LOAD(ring->shared->head) != SHARED_LOAD(seat->tail) &&
	       !SHARED_LOAD(seat->is_holding);
}

/* A thread that holds will report its divergence first, unless the leader's is dying. */
static bool is_needed(const struct coordinator *coordinator, pid_t pid, unsigned version)
{
	for (const struct watched_ring *ring = coordinator->rings; ring; ring = ring->next)
		if (leaders_pid(coordinator, ring) == pid &&
		    (has_backlog(ring, version) ||
		     (SHARED_LOAD(ring->shared->seats[version].is_holding) && !SHARED_LOAD(ring->shared->is_dying))))
			return true;
	return false;
}

/* A process of the leader that is killed records nothing, so its twins would wait for ever. */
static void end_orphans(const struct coordinator *coordinator, const struct watched_ring *ring)
{
	pid_t pid = leaders_pid(coordinator, ring);

	if (!ring->seats[coordinator->leader].is_gone || pid <= 0 || kill(pid, 0) == 0 || errno != ESRCH)
		return;
	for (unsigned version = 0; version < coordinator->count; version++)
		if (is_following(coordinator, version) && !ring->seats[version].is_gone &&
		    !is_needed(coordinator, pid, version))
			SHARED_STORE(ring->shared->seats[version].must_end, true);
}

/* The session shows that the thread is the follower's, whatever the ring says. */
static void send_overdue(const struct version *follower, const struct mvx_seat *seat)
{
	siginfo_t info = {.si_signo = SIGSYS, .si_code = SI_QUEUE};
	pid_t pid = SHARED_LOAD(seat->pid);

	info.si_value.sival_int = MARK_OVERDUE;
	if (pid > 0 && getsid(pid) == follower->session)
		RAW(rt_tgsigqueueinfo, pid, SHARED_LOAD(seat->tid), SIGSYS, &info);
}

static void survey_seat(const struct coordinator *coordinator, struct watched_ring *ring, unsigned version,
                        struct survey *survey)
{
	const struct mvx_seat *seat = &ring->shared->seats[version];
	uint32_t tail = SHARED_LOAD(seat->tail), beats = SHARED_LOAD(seat->beats),
	         wanted = SHARED_LOAD(seat->wanted_turn);
	bool is_there = SHARED_LOAD(seat->pid) && !ring->seats[version].is_gone,
	     waits = beats != ring->seats[version].beats;
	bool is_awaited = SHARED_LOAD(ring->shared->leader_waits) && tail == ring->seats[version].tail &&
	                  !has_reached(tail, SHARED_LOAD(ring->shared->awaited_tail));

	if (is_there && !waits && tail == ring->seats[version].tail &&
	    tail + 1 == SHARED_LOAD(ring->shared->overdue_at))
		send_overdue(&coordinator->versions[version], seat);
	survey->progress += tail - ring->seats[version].tail;
	survey->has_backlog |= has_backlog(ring, version) || (is_there && SHARED_LOAD(seat->must_end));
	survey->all_wait &= !is_there || waits;
	if (ring->index == SHARED_LOAD(coordinator->board->crash.ring))
		survey->twin_waits = is_there && waits;
	if (is_there && SHARED_LOAD(seat->wants_turn)) {
		survey->first_wanted =
		        survey->wants_turn && has_reached(wanted, survey->first_wanted) ? survey->first_wanted : wanted;
		survey->wants_turn = true;
	}
	ring->seats[version].awaited_ticks = is_awaited ? ring->seats[version].awaited_ticks + 1 : 0;
	survey->holds_up_leader |= ring->seats[version].awaited_ticks >= STUCK_TICKS;
	ring->seats[version].tail = tail;
	ring->seats[version].beats = beats;
}

/*
 * A thread can wait for its turn while it holds a lock that the thread before it needs, if they took the lock in
 * another order in the leader. First those that wait for an ambient call give way, and then the order is given up.
 */
static void break_stall(struct mvx_version *shared, const struct version *follower, const struct survey *survey)
{
	if (follower->stalled_ticks >= 2)
		__atomic_add_fetch(&shared->stalls, 1, __ATOMIC_SEQ_CST);
	if (follower->stalled_ticks >= 3 && survey->wants_turn &&
	    !has_reached(SHARED_LOAD(shared->turn), survey->first_wanted)) {
		SHARED_STORE(shared->turn, survey->first_wanted);
		RAW(futex, &shared->turn, FUTEX_WAKE, INT32_MAX);
	}
}

static void watch_follower(struct coordinator *coordinator, unsigned version)
{
	struct version *follower = &coordinator->versions[version];
	struct survey survey = {.all_wait = true, .twin_waits = !SHARED_LOAD(coordinator->board->crash.ring)};
	bool is_asked = SHARED_LOAD(coordinator->board->succession) == SUCCESSION_ASKED;

	for (struct watched_ring *ring = coordinator->rings; ring; ring = ring->next)
		survey_seat(coordinator, ring, version, &survey);

	bool is_alone = !coordinator->versions[coordinator->leader].pid && !rings_show_other_process(coordinator, 0);
	bool is_behind = !survey.progress && (survey.has_backlog || survey.wants_turn || is_alone);

	follower->is_ready = is_asked && !survey.progress && !is_behind && survey.twin_waits;
	follower->idle_ticks =
	        is_behind || (is_asked && !survey.progress && !follower->is_ready) ? follower->idle_ticks + 1 : 0;
	follower->stalled_ticks = is_behind && survey.all_wait ? follower->stalled_ticks + 1 : 0;
	break_stall(&coordinator->board->versions[version], follower, &survey);
	if (follower->idle_ticks >= STUCK_TICKS || survey.holds_up_leader)
		version_drop(coordinator, version, "has been stuck for " SECONDS(MVX_STUCK_SECONDS));
}

static bool is_done_with(const struct coordinator *coordinator, const struct watched_ring *ring)
{
	for (unsigned version = 0; version < coordinator->count; version++)
		if (!ring->seats[version].is_gone &&
		    (!coordinator->versions[version].is_dropped || SHARED_LOAD(ring->shared->seats[version].pid)))
			return false;
	return true;
}

/* A thread that has finished may still be about to read its ring's header, which then gives zeros. */
static void forget_unused(struct coordinator *coordinator)
{
	for (struct watched_ring **link = &coordinator->rings, *ring; (ring = *link);) {
		if (!is_done_with(coordinator, ring)) {
			link = &ring->next;
			continue;
		}
		*link = ring->next;
		munmap(ring->shared, sizeof *ring->shared);
		fallocate(coordinator->file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
		          (off_t)ring->index * MVX_SLOT_SIZE, MVX_SLOT_SIZE);
		free(ring);
	}
}

void rings_watch(struct coordinator *coordinator, bool checks_lives)
{
	find_new_rings(coordinator);
	for (struct watched_ring *ring = coordinator->rings; ring; ring = ring->next)
		note_ends(coordinator, ring, checks_lives);
	for (const struct watched_ring *ring = coordinator->rings; ring && checks_lives; ring = ring->next)
		end_orphans(coordinator, ring);
	for (unsigned version = 0; version < coordinator->count; version++)
		if (is_following(coordinator, version))
			watch_follower(coordinator, version);
	forget_unused(coordinator);
}
