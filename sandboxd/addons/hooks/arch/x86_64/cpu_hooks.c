/*
 * A first instruction of five bytes or more becomes a jump. A shorter one becomes the start of a jump whose last bytes
 * are the next instructions, unchanged: those then dictate where the trampoline has to be. If that address is taken,
 * the instruction becomes hlt, which faults.
 */
#include "sandboxd/addons/hooks/cpu_hooks.h"

#include "base/raw.h"
#include "rewriter/arch/x86_64/decode.h"
#include "sandboxd/runtime/cpu/cpu.h"
#include "sandboxd/runtime/threads/program_memory.h"
#include "stubs.h"

#include <string.h>

enum {
	JUMP = 0xe9,
	JUMP_SIZE = 5,
	HALT = 0xf4,
	NEAR = 1 << 27,
};

extern const char hook_template[], hook_template_number[], hook_template_dispatcher[], hook_template_resume[];

#define PUT(at, ...) put(at, (const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__}))

static uint8_t *put(uint8_t *at, const void *bytes, size_t size)
{
	return (uint8_t *)memcpy(at, bytes, size) + size;
}

/* Not through a word in memory, as the page may be execute-only. NULL if it is out of reach, or `at` is NULL. */
static uint8_t *put_jump(uint8_t *at, uintptr_t target)
{
	int64_t distance = (int64_t)(target - (uintptr_t)at - JUMP_SIZE);

	return at && distance == (int32_t)distance ? put(PUT(at, JUMP), &distance, sizeof(int32_t)) : NULL;
}

static uintptr_t aim(const uint8_t *entry, size_t room, uint32_t entropy)
{
	struct instruction first;
	int32_t distance = (int32_t)(entropy % (2 * NEAR)) - NEAR;

	if (room < JUMP_SIZE || !x86_decode(&first, entry, room))
		return 0;
	if (first.length < JUMP_SIZE)
		memcpy((uint8_t *)&distance + first.length - 1, entry + first.length, JUMP_SIZE - first.length);

	/* The way back, and whatever the instruction refers to, must be in reach from there. */
	if (__builtin_labs(distance) + __builtin_labs(first.displacement) > INT32_MAX - 2 * TRAMPOLINE_SIZE)
		return 0;
	return (uintptr_t)entry + JUMP_SIZE + distance;
}

/* A moved direct call pushes the return address that it would have pushed at its original address. */
static uint8_t *move_transfer(uint8_t *at, const uint8_t *entry, const struct instruction *first)
{
	uintptr_t next = (uintptr_t)entry + first->length;
	uint32_t low = next, high = next >> 32;

	if (first->flow == FLOW_BRANCH && !first->is_movable)
		return NULL;
	if (first->flow == FLOW_CALL) {
		at = put(PUT(at, 0x68), &low, sizeof low);                  /* push $low */
		at = put(PUT(at, 0xc7, 0x44, 0x24, 4), &high, sizeof high); /* movl $high, 4(%rsp) */
	}
	if (first->flow != FLOW_BRANCH)
		return put_jump(at, next + first->displacement);

	/* The opposite condition, over the jump. */
	uint8_t *over = PUT(at, 0x70 | ((entry[first->displacement_at - 1] & 0x0f) ^ 1), JUMP_SIZE);

	return put_jump(over, next + first->displacement);
}

static uint8_t *move(uint8_t *at, const uint8_t *entry, const struct instruction *first)
{
	int64_t distance = entry - at + first->displacement;
	int32_t mended = (int32_t)distance;

	if (first->reference == REFERS_NEAR || first->reference == REFERS_FAR)
		return move_transfer(at, entry, first);
	if (first->flow == FLOW_SYSTEM_CALL || (first->reference == REFERS_OPERAND && mended != distance))
		return NULL;
	memcpy(at, entry, first->length);
	if (first->reference == REFERS_OPERAND)
		memcpy(at + first->displacement_at, &mended, sizeof mended);
	return at + first->length;
}

static bool emit(struct trampoline *trampoline, long number, const uint8_t *entry, size_t size)
{
	const uintptr_t dispatcher = (uintptr_t)lane_entry;
	uint8_t *start = trampoline->start, *at = put(start, hook_template, hook_template_resume - hook_template);
	struct instruction first;

	put(start + (hook_template_number - hook_template) - sizeof(uint32_t), &number, sizeof(uint32_t));
	put(start + (hook_template_dispatcher - hook_template) - sizeof dispatcher, &dispatcher, sizeof dispatcher);
	trampoline->resume = (uintptr_t)at;
	if (trampoline->original)
		return true;
	trampoline->original = (uintptr_t)at;
	return x86_decode(&first, entry, size) && put_jump(move(at, entry, &first), (uintptr_t)entry + first.length);
}

static void patch(uint8_t *entry, const uint8_t *trampoline)
{
	if (trampoline)
		put_jump(entry, (uintptr_t)trampoline);
	else
		*entry = HALT;
}

static bool restore(struct registers *registers)
{
	uint64_t borrowed[BORROWED_SIZE / sizeof(uint64_t)];

	if (program_read(borrowed, registers->rsp - BORROWED_SIZE, BORROWED_SIZE) < 0)
		return false;
	registers->rax = borrowed[0];
	registers->rcx = borrowed[1];
	registers->r11 = borrowed[2];
	return true;
}

static void get_arguments(const struct registers *registers, uint64_t arguments[6])
{
	registers_arguments(registers, arguments);
	arguments[3] = registers->rcx;
}

static void set_arguments(struct registers *registers, const uint64_t arguments[6])
{
	registers->rdi = arguments[0];
	registers->rsi = arguments[1];
	registers->rdx = arguments[2];
	registers->rcx = arguments[3];
	registers->r8 = arguments[4];
	registers->r9 = arguments[5];
}

static bool set_return_address(struct registers *registers, uintptr_t address)
{
	return program_write(registers->rsp, &address, sizeof address) == 0;
}

static bool return_at_once(struct registers *registers)
{
	registers->rsp += sizeof registers->rip;
	return program_read(&registers->rip, registers->rsp - sizeof registers->rip, sizeof registers->rip) == 0;
}

const struct cpu_hooks *cpu_hooks(void)
{
	static const struct cpu_hooks x86_64 = {
	        .aim = aim,
	        .emit = emit,
	        .patch = patch,
	        .restore = restore,
	        .get_arguments = get_arguments,
	        .set_arguments = set_arguments,
	        .set_return_address = set_return_address,
	        .return_at_once = return_at_once,
	};

	return &x86_64;
}
