/*
 * The seccomp filter: the trap prefix, a search tree over the numbers, and the tests on arguments. What the policy
 * permits passes from either gate, so only a refusal has to ask which gate it is.
 *
 * The monitor never forwards a refused call, so one that arrives at the forwarding gate ends the process. The runtime's
 * gate gets EPERM, because the runtime makes some calls in a form that must fail, to learn which error comes first.
 */
#include "guards/floor/delegation.h"
#include "guards/floor/floor_state.h"
#include "guards/floor/trap_filter.h"

#include <linux/seccomp.h>
#include <netinet/in.h>
#include <stdlib.h>

#define NUMBER offsetof(struct seccomp_data, nr)
#define CALLER offsetof(struct seccomp_data, instruction_pointer)
#define ARGUMENT(index) offsetof(struct seccomp_data, args[index])

/* Copies decisions, with other ends. */
struct copier {
	struct decisions *decisions;
	decision *copies; /* by the original; valid where `rounds` is `round` */
	uint32_t *rounds, round;
	size_t budget; /* of decisions that may still be copied */
	decision allow, kill;
};

static decision copy(struct copier *copier, decision original)
{
	if (original < END_COUNT)
		return original == END_ALLOW ? copier->allow : copier->kill;
	if (copier->rounds[original] == copier->round)
		return copier->copies[original];
	if (!copier->budget)
		return END_KILL;
	copier->budget--;

	struct node node = copier->decisions->nodes[original];

	node.yes = copy(copier, node.yes);
	node.no = copy(copier, node.no);
	copier->rounds[original] = copier->round;
	copier->copies[original] = decide_by(copier->decisions, node.comparison, node.yes, node.no);
	return copier->copies[original];
}

static decision with_ends(struct copier *copier, decision original, decision allow, decision kill)
{
	copier->round++;
	copier->allow = allow;
	copier->kill = kill;
	return copy(copier, original);
}

bool floor_hides_clone3(const struct floor *floor)
{
	return floor->calls[CALL_clone].policy >= END_COUNT && floor->calls[CALL_clone3].policy != END_KILL;
}

/*
 * Multipath TCP and SMC fall back to plain TCP, and a send can connect, all without Landlock's check on ports (some
 * kernels do check the last). They get the errors of a kernel that has them turned off.
 */
static decision without_port_bypasses(struct floor *floor, enum call_id call)
{
	struct decisions *decisions = &floor->decisions;
	bool sends = call == CALL_sendto || call == CALL_sendmsg || call == CALL_sendmmsg;

	if ((!sends && call != CALL_socket) || !blocks_port_bypasses(floor))
		return END_ALLOW;
	if (sends)
		return decide_bits(decisions, call == CALL_sendmsg ? ARGUMENT(2) : ARGUMENT(3), MSG_FASTOPEN, 0,
		                   END_ALLOW, END_EOPNOTSUPP);

	decision next = decide_bits(decisions, ARGUMENT(0), UINT32_MAX, AF_SMC, END_EPROTONOSUPPORT, END_ALLOW);
	decision inet = decide_bits(decisions, ARGUMENT(2), UINT32_MAX, PROTOCOL_SMC, END_EPROTONOSUPPORT, END_ALLOW);

	inet = decide_bits(decisions, ARGUMENT(2), UINT32_MAX, IPPROTO_MPTCP, END_EPROTONOSUPPORT, inet);
	next = decide_bits(decisions, ARGUMENT(0), UINT32_MAX, AF_INET, inet, next);
	return decide_bits(decisions, ARGUMENT(0), UINT32_MAX, AF_INET6, inet, next);
}

static decision call_decision(struct floor *floor, struct copier *copier, enum call_id call, uint32_t runtime_gate)
{
	struct decisions *decisions = &floor->decisions;
	decision runtime_only = decide_at_least(decisions, CALLER, UINT32_MAX, runtime_gate, END_ALLOW, END_KILL);
	decision refused = decide_at_least(decisions, CALLER, UINT32_MAX, runtime_gate, END_EPERM, END_KILL);

	/* The kernel makes this one itself, from whichever gate the interrupted call used. */
	if (call == CALL_restart_syscall)
		return END_ALLOW;
	if (call == CALL_clone3 && floor_hides_clone3(floor))
		return END_ENOSYS;

	decision usual = with_ends(copier, floor->calls[call].policy, without_port_bypasses(floor, call),
	                           with_ends(copier, floor->calls[call].runtime, runtime_only, refused));

	return floor->mode == FLOOR_FULL ? delegation_decision(floor, call, usual) : usual;
}

/*
 * The first filter still runs, and its trap or kill takes precedence. Its errno does not, so the calls that it
 * delegates are left alone. Another thread may be making a call that was judged a moment ago, so nothing is killed.
 */
static decision narrowed_decision(struct floor *floor, struct copier *copier, enum call_id call)
{
	const struct floor_call *now = &floor->calls[call], *before = &floor->launch_calls[call];

	if (call == CALL_clone3 && floor_hides_clone3(floor))
		return END_ENOSYS;
	if ((now->policy == before->policy && now->runtime == before->runtime) || now->delegation >= DELEGATE_ALL ||
	    floor_trusts_kernel(floor, call) || call == CALL_restart_syscall)
		return END_ALLOW;
	return with_ends(copier, now->policy, END_ALLOW, with_ends(copier, now->runtime, END_ALLOW, END_EPERM));
}

/* Returns the length, or 0 and the call with the most tests. Without a gate, it writes a narrowing. */
static size_t write_tree(struct floor *floor, struct copier *copier, const struct gate *gate, struct sock_filter *tree,
                         size_t room, enum call_id *largest)
{
	struct decided_range ranges[CALL_NUMBER_LIMIT + 1];
	size_t count = 0, most = 0, total = 0;

	for (uint32_t number = 0; number <= CALL_NUMBER_LIMIT; number++) {
		enum call_id call = call_from_number(number);

		copier->budget = room;

		decision next = gate ? call_decision(floor, copier, call, gate->runtime_start)
		                     : narrowed_decision(floor, copier, call);

		total += room - copier->budget;
		if (room - copier->budget > most) {
			most = room - copier->budget;
			*largest = call;
		}
		if (!count || ranges[count - 1].decision != next)
			ranges[count++] = (struct decided_range){number, next};
	}
	return total < room
	               ? decisions_emit(&floor->decisions, decide_by_range(&floor->decisions, NUMBER, ranges, count),
	                                NUMBER, tree, room)
	               : 0;
}

static void widen(struct floor_call *call)
{
	call->is_widened = true;
	if (call->policy >= END_COUNT)
		call->policy = END_ALLOW;
	else
		call->runtime = END_ALLOW;
}

static size_t write_to_fit(struct floor *floor, const struct gate *gate, struct sock_filter *tree, size_t room)
{
	size_t count = floor->decisions.count + 1, length = 0;
	decision *table = calloc(2 * count, sizeof *table);
	struct copier copier = {.decisions = &floor->decisions, .copies = table, .rounds = table + count};

	while (table && !floor->decisions.out_of_memory) {
		enum call_id largest = CALL_UNKNOWN;

		length = write_tree(floor, &copier, gate, tree, room, &largest);
		if (length || largest == CALL_UNKNOWN)
			break;
		widen(&floor->calls[largest]);
	}
	free(table);
	return floor->decisions.out_of_memory ? 0 : length;
}

size_t floor_write_filter(struct floor *floor, const struct gate *gate, struct sock_filter *filter, size_t room)
{
	size_t length = write_to_fit(floor, gate, filter + TRAP_FILTER_LENGTH, room - TRAP_FILTER_LENGTH);

	trap_filter_write(filter, gate);
	return length ? TRAP_FILTER_LENGTH + length : 0;
}

size_t floor_write_narrowing(struct floor *floor, struct sock_filter *filter, size_t room)
{
	size_t length = write_to_fit(floor, NULL, filter + 1, room - 1);

	filter[0] = (struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS, NUMBER);
	return length <= 1 ? length : 1 + length;
}
