#include "guards/floor/decision_graph.h"

#include <errno.h>
#include <linux/seccomp.h>
#include <stdlib.h>
#include <string.h>

#define LONGEST_JUMP 255

void decisions_free(struct decisions *decisions)
{
	free(decisions->nodes);
	free(decisions->slots);
}

static decision *slot_for(const struct decisions *decisions, const struct node *node)
{
	const uint64_t odd = 0x9e3779b97f4a7c15;
	uint64_t hash = ((node->comparison.k * odd + node->comparison.mask) * odd + node->yes) * odd + node->no;

	for (hash = (hash + node->comparison.offset) * odd >> 32;; hash++) {
		decision *slot = &decisions->slots[hash & (2 * decisions->capacity - 1)];

		if (!*slot || memcmp(&decisions->nodes[*slot], node, sizeof *node) == 0)
			return slot;
	}
}

static bool grow(struct decisions *decisions)
{
	uint32_t capacity = larger(2UL * decisions->capacity, 512);
	struct node *nodes = reallocarray(decisions->nodes, capacity, sizeof *nodes);
	decision *slots = nodes ? calloc(2UL * capacity, sizeof *slots) : NULL;

	if (nodes)
		decisions->nodes = nodes;
	if (!slots)
		return false;
	free(decisions->slots);
	decisions->slots = slots;
	decisions->capacity = capacity;
	decisions->count = larger(decisions->count, END_COUNT);
	for (decision old = END_COUNT; old < decisions->count; old++)
		*slot_for(decisions, &nodes[old]) = old;
	return true;
}

static bool repeats(const struct decisions *decisions, decision next, const struct comparison *comparison)
{
	return next >= END_COUNT && memcmp(&decisions->nodes[next].comparison, comparison, sizeof *comparison) == 0;
}

decision decide_by(struct decisions *decisions, struct comparison comparison, decision yes, decision no)
{
	struct node node = {
	        .comparison = comparison,
	        .yes = repeats(decisions, yes, &comparison) ? decisions->nodes[yes].yes : yes,
	        .no = repeats(decisions, no, &comparison) ? decisions->nodes[no].no : no,
	};

	if (node.yes == node.no)
		return node.yes;
	if (decisions->count == decisions->capacity && !grow(decisions)) {
		decisions->out_of_memory = true;
		return END_KILL;
	}

	decision *slot = slot_for(decisions, &node);

	if (!*slot) {
		*slot = decisions->count++;
		decisions->nodes[*slot] = node;
	}
	return *slot;
}

decision decide_bits(struct decisions *decisions, unsigned offset, uint32_t mask, uint32_t value, decision then,
                     decision otherwise)
{
	const struct comparison any_set = {offset, BPF_JSET, UINT32_MAX, mask};

	if (!mask)
		return then;
	if (!value)
		return decide_by(decisions, any_set, otherwise, then);
	if (!(mask & (mask - 1)))
		return decide_by(decisions, any_set, then, otherwise);
	return decide_by(decisions, (struct comparison){offset, BPF_JEQ, mask, value}, then, otherwise);
}

decision decide_at_least(struct decisions *decisions, unsigned offset, uint32_t mask, uint32_t least, decision yes,
                         decision no)
{
	if (!least || least > mask)
		return least ? no : yes;
	return decide_by(decisions, (struct comparison){offset, BPF_JGE, mask, least}, yes, no);
}

decision decide_by_range(struct decisions *decisions, unsigned offset, const struct decided_range *ranges, size_t count)
{
	if (count == 1)
		return ranges[0].decision;
	/* One number amid others that all fare alike takes one comparison. */
	if (count == 3 && ranges[0].decision == ranges[2].decision && ranges[1].first + 1 == ranges[2].first)
		return decide_bits(decisions, offset, UINT32_MAX, ranges[1].first, ranges[1].decision,
		                   ranges[0].decision);

	size_t half = count == 4 || count == 5 || count == 7 ? 3 : count / 2;
	decision above = decide_by_range(decisions, offset, ranges + half, count - half);

	return decide_at_least(decisions, offset, UINT32_MAX, ranges[half].first, above,
	                       decide_by_range(decisions, offset, ranges, half));
}

/* BPF jumps only forwards, so the program is written from its end, and a place is counted from there, from 1. */
struct emitter {
	const struct node *nodes;
	struct sock_filter *program;
	size_t room, length;
	struct placed {
		bool is_reached, needs_load;
		uint32_t load, compare; /* where it starts, without and with its word in the accumulator */
	} * placed;
};

static uint32_t put(struct emitter *emitter, struct sock_filter step)
{
	if (++emitter->length <= emitter->room)
		emitter->program[emitter->room - emitter->length] = step;
	return emitter->length;
}

static bool leaves_word_for(const struct emitter *emitter, const struct comparison *from, decision to)
{
	return to >= END_COUNT && from->mask == UINT32_MAX && from->offset == emitter->nodes[to].comparison.offset;
}

static void reach(struct emitter *emitter, const struct comparison *from, decision to)
{
	emitter->placed[to].is_reached = true;
	emitter->placed[to].needs_load |= !leaves_word_for(emitter, from, to);
}

/* A place that does what `to` does, near enough for a conditional jump even after one more instruction. */
static uint32_t place_near(struct emitter *emitter, const struct comparison *from, decision to)
{
	static const uint32_t results[END_COUNT] = {
	        [END_KILL] = SECCOMP_RET_KILL_PROCESS,
	        [END_ALLOW] = SECCOMP_RET_ALLOW,
	        [END_EPERM] = SECCOMP_RET_ERRNO | EPERM,
	        [END_EACCES] = SECCOMP_RET_ERRNO | EACCES,
	        [END_ENOSYS] = SECCOMP_RET_ERRNO | ENOSYS,
	        [END_EPROTONOSUPPORT] = SECCOMP_RET_ERRNO | EPROTONOSUPPORT,
	        [END_EOPNOTSUPP] = SECCOMP_RET_ERRNO | EOPNOTSUPP,
	};
	uint32_t *place = leaves_word_for(emitter, from, to) ? &emitter->placed[to].compare : &emitter->placed[to].load;

	if (*place && emitter->length - *place < LONGEST_JUMP)
		return *place;
	if (to < END_COUNT)
		*place = put(emitter, (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, results[to]));
	else
		*place = put(emitter, (struct sock_filter)BPF_STMT(BPF_JMP | BPF_JA, emitter->length - *place));
	return *place;
}

static void emit_node(struct emitter *emitter, decision which)
{
	const struct node *node = &emitter->nodes[which];
	const struct comparison *comparison = &node->comparison;
	struct placed *placed = &emitter->placed[which];
	uint32_t yes = place_near(emitter, comparison, node->yes), no = place_near(emitter, comparison, node->no);

	placed->compare = put(emitter, (struct sock_filter)BPF_JUMP(BPF_JMP | comparison->jump | BPF_K, comparison->k,
	                                                            emitter->length - yes, emitter->length - no));
	if (comparison->mask != UINT32_MAX)
		placed->compare =
		        put(emitter, (struct sock_filter)BPF_STMT(BPF_ALU | BPF_AND | BPF_K, comparison->mask));
	if (placed->needs_load)
		placed->load = put(emitter, (struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS, comparison->offset));
}

size_t decisions_emit(struct decisions *decisions, decision root, unsigned loaded, struct sock_filter *program,
                      size_t room)
{
	const struct comparison start = {.offset = loaded, .mask = UINT32_MAX};
	struct emitter emitter = {decisions->nodes, program, room, 0, calloc(root + 1, sizeof *emitter.placed)};

	decisions->out_of_memory |= !emitter.placed;
	if (!emitter.placed)
		return 0;
	reach(&emitter, &start, root);
	for (decision which = root; which >= END_COUNT; which--)
		if (emitter.placed[which].is_reached) {
			reach(&emitter, &emitter.nodes[which].comparison, emitter.nodes[which].yes);
			reach(&emitter, &emitter.nodes[which].comparison, emitter.nodes[which].no);
		}
	/* The root has the highest number, and so comes first. */
	for (decision which = END_COUNT; which <= root; which++)
		if (emitter.placed[which].is_reached)
			emit_node(&emitter, which);
	if (root < END_COUNT)
		place_near(&emitter, &start, root);
	free(emitter.placed);
	if (emitter.length > room)
		return 0;
	memmove(program, program + room - emitter.length, emitter.length * sizeof *program);
	return emitter.length;
}
