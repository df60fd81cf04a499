/* The functions of detox/handler.h that stand in for a C library. */
#include "base/raw.h"
#include "sandboxd/addons/handlers/invocation.h"
#include "sandboxd/runtime/cpu/cpu.h"
#include "sandboxd/runtime/delegation/delegation.h"
#include "sandboxd/runtime/memory/lock.h"
#include "sandboxd/runtime/memory/sandbox.h"
#include "sandboxd/runtime/memory/zone.h"
#include "sandboxd/runtime/output/message.h"
#include "sandboxd/runtime/threads/program_memory.h"
#include "sandboxd/runtime/threads/thread.h"

#include <string.h>

#define BLOCK_HEADER 16 /* holds the size */
#define LINE_SIZE 1024

_Static_assert(DETOX_RESTART == CALL_RESTART, "the interface disagrees"); /* NOLINT(misc-redundant-expression) */

static struct lock lock;

/* If the handler's call was a fork, its child must not name files from its parent's descriptor table. */
static long finish_call(long number, const uint64_t arguments[CALL_ARGUMENTS], long result)
{
	if (!result && call_operations(call_from_number((uint64_t)number))[0] == OP_clone)
		thread_self()->proc_entry = (struct proc_entry){0};
	return delegation_for_handler(number, arguments, result);
}

long detox_syscall6(long number, long a, long b, long c, long d, long e, long f)
{
	return finish_call(number, (const uint64_t[]){a, b, c, d, e, f}, raw_call(a, b, c, d, e, f, number));
}

long detox_syscall_blocking6(long number, long a, long b, long c, long d, long e, long f)
{
	const uint64_t arguments[CALL_ARGUMENTS] = {a, b, c, d, e, f};

	return finish_call(number, arguments, gate_substitute(number, arguments));
}

int detox_read(void *to, uintptr_t from, size_t size)
{
	return program_read(to, from, size);
}

int detox_write(uintptr_t to, const void *from, size_t size)
{
	return program_write(to, from, size);
}

long detox_read_string(char *to, uintptr_t from, size_t size)
{
	return program_read_string(to, from, size);
}

void *detox_allocate(size_t size)
{
	char *block = size < RUNTIME_ZONE_SIZE ? memory_take(BLOCK_HEADER + size) : NULL;

	if (!block)
		return NULL;
	*(size_t *)block = BLOCK_HEADER + size;
	return block + BLOCK_HEADER;
}

void detox_free(void *block)
{
	if (!block)
		return;

	size_t *header = (size_t *)((char *)block - BLOCK_HEADER);

	memory_give(header, *header);
}

void handlers_lock(void)
{
	lock_take(&lock);
}

void handlers_unlock(void)
{
	lock_release(&lock);
}

void detox_lock(void)
{
	if (!handlers_state()->holds_lock)
		handlers_lock();
	handlers_state()->holds_lock = true;
}

void detox_unlock(void)
{
	if (handlers_state()->holds_lock)
		handlers_unlock();
	handlers_state()->holds_lock = false;
}

/*
 * The C compiler accepts all of printf's conversions, but text_vformat() has only some. After one that it lacks, the
 * arguments would be out of step.
 */
static bool is_known(const char *format)
{
	while ((format = strchr(format, '%'))) {
		do
			format++;
		while (*format >= '0' && *format <= '9');
		if (strncmp(format, ".*s", 3) == 0)
			format += 2;
		while (*format == 'l' || *format == 'z')
			format++;
		if (!*format || !strchr("scduxop%", *format++))
			return false;
	}
	return true;
}

/* The line is escaped, since it may hold bytes that the program chose. */
void detox_log(const char *format, ...)
{
	const struct image_handler *stored = image_handler(sandbox.policy, handlers_state()->running->number);
	char line[LINE_SIZE], safe[4 * LINE_SIZE];
	struct text plain = TEXT_OVER(line), escaped = TEXT_OVER(safe);
	va_list arguments;

	va_start(arguments, format);
	if (is_known(format))
		text_vformat(&plain, format, arguments);
	else
		text_format(&plain, "detox_log cannot format: %s", format);
	va_end(arguments);
	text_escaped(&escaped, line, plain.length - (plain.length && line[plain.length - 1] == '\n'));
	report_message("%s: %s", image_string(sandbox.policy, stored->function), safe);
}
