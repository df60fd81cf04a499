/* The coordinator's steps when the leader crashes; see enum succession. */
#include "sandboxd/abi/packets.h"
#include "sandboxd/mvx/coordinator.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

static const char *signal_name(const struct coordinator *coordinator)
{
	return sigabbrev_np(SHARED_LOAD(coordinator->board->crash.signal)) ?: "?";
}

static bool twin_has_crashed(const struct coordinator *coordinator, unsigned version)
{
	for (const struct watched_ring *ring = coordinator->rings; ring; ring = ring->next)
		if (ring->index == SHARED_LOAD(coordinator->board->crash.ring))
			return ring->seats[version].is_gone;
	return false;
}

/* The other followers must have caught up too, so that they all go on from the same call. */
static void choose_heir(struct coordinator *coordinator)
{
	struct mvx_board *board = coordinator->board;
	pid_t crashed = SHARED_LOAD(board->crash.pid);
	unsigned heir = coordinator->leader;

	if (rings_show_other_process(coordinator, crashed)) {
		if (crashed == coordinator->versions[coordinator->leader].pid)
			fprintf(stderr,
			        "detox: the leader has crashed by SIG%s; no follower can take over, since it has other "
			        "processes\n",
			        signal_name(coordinator));
		SHARED_STORE(board->succession, SUCCESSION_NONE);
		return;
	}
	for (unsigned version = coordinator->count; version--;) {
		if (is_following(coordinator, version) && twin_has_crashed(coordinator, version))
			version_drop(coordinator, version, "has crashed as the leader has");
		if (is_following(coordinator, version) && !coordinator->versions[version].is_ready)
			return;
		heir = is_following(coordinator, version) ? version : heir;
	}
	board->heir = coordinator->heir = heir;
	coordinator->heir_ticks = 0;
	SHARED_STORE(board->succession, heir == coordinator->leader ? SUCCESSION_NONE : SUCCESSION_GRANTED);
}

/* All versions hold one end of the socket, so what the leader sends there comes back to the heir. */
static void pass_descriptors(const struct coordinator *coordinator)
{
	_Alignas(16) char memory[BEQUEST_SIZE];
	struct packet packet;

	for (int error = 0; !error; packet_close(&packet, -1)) {
		error = packet_receive(&packet, memory, sizeof memory, coordinator->bequests, MSG_DONTWAIT, NULL);
		error = error ?: packet_send(&packet, coordinator->bequests, 0);
	}
}

static void change_leader(struct coordinator *coordinator)
{
	struct mvx_board *board = coordinator->board;
	unsigned old = coordinator->leader;

	fprintf(stderr, "detox: the leader has crashed by SIG%s, and follower %u takes over\n",
	        signal_name(coordinator), coordinator->heir);
	for (const struct watched_ring *ring = coordinator->rings; ring; ring = ring->next) {
		ring->shared->has_crashed = ring->shared->is_dying = false;
		ring->shared->resume_at = ring->shared->head;
	}
	for (unsigned version = 0; version < coordinator->count; version++)
		SHARED_STORE(board->versions[version].turn, SHARED_LOAD(board->tickets));
	coordinator->versions[old].is_dropped = coordinator->versions[old].has_abdicated = true;
	SHARED_STORE(board->leader, coordinator->leader = coordinator->heir);
	SHARED_STORE(board->succession, SUCCESSION_NONE);
	__atomic_and_fetch(&board->following, ~(1U << coordinator->leader), __ATOMIC_SEQ_CST);
}

static void give_up(struct coordinator *coordinator)
{
	for (unsigned version = 0; version < coordinator->count; version++)
		if (is_following(coordinator, version))
			version_drop(coordinator, version, "cannot take over from the leader");
	coordinator->heir = coordinator->leader;
	SHARED_STORE(coordinator->board->succession, SUCCESSION_NONE);
}

bool succession_step(struct coordinator *coordinator, bool is_tick)
{
	uint32_t step = SHARED_LOAD(coordinator->board->succession);

	if (coordinator->heir == coordinator->leader) {
		if (step == SUCCESSION_ASKED && is_tick && !coordinator->is_lockstep)
			choose_heir(coordinator);
	} else if (!is_following(coordinator, coordinator->heir) ||
	           (coordinator->heir_ticks += is_tick) >= STUCK_TICKS) {
		give_up(coordinator);
	} else if (step == SUCCESSION_INSTALLED) {
		change_leader(coordinator);
	} else {
		pass_descriptors(coordinator);
	}
	return coordinator->heir != coordinator->leader;
}
