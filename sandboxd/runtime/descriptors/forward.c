#include "sandboxd/runtime/descriptors/forward.h"

#include "base/raw.h"
#include "sandboxd/runtime/cpu/cpu.h"
#include "sandboxd/runtime/descriptors/kept.h"
#include "sandboxd/runtime/descriptors/temporary.h"
#include "sandboxd/runtime/threads/thread.h"

#include <errno.h>

long call_forward(const struct call *call)
{
	const struct thread *self = thread_self();

	/* Each return that follows a system call is mispredicted, so the usual case leaves no frame here. */
	if (!self->temporaries.are_open && !__atomic_load_n(&self->descriptors->was_full, __ATOMIC_RELAXED))
		return gate_forward(call->number, call->arguments);
	temporaries_before_blocking(call);

	long result = gate_forward(call->number, call->arguments);

	temporaries_after_blocking(call);
	return result;
}

long call_substitute(const struct call *call, long number, const uint64_t arguments[CALL_ARGUMENTS])
{
	/*
	 * The listener of the program's filter would not be told of the substitute. ENOSYS is what the kernel gives
	 * when there is no listener.
	 */
	if (call->has_listener)
		return -ENOSYS;
	if (call->cannot_block && thread_self()->signal_waits)
		return raw_call((long)arguments[0], (long)arguments[1], (long)arguments[2], (long)arguments[3],
		                (long)arguments[4], (long)arguments[5], number);
	if (call->cannot_block)
		return gate_substitute(number, arguments);
	temporaries_before_blocking(call);

	long result = gate_substitute(number, arguments);

	temporaries_after_blocking(call);
	return result;
}
