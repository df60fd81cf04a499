#include "sandboxd/runtime/delegation/ask.h"

#include "sandboxd/runtime/channel/channel.h"
#include "sandboxd/runtime/channel/testimony.h"
#include "sandboxd/runtime/code/objects.h"
#include "sandboxd/runtime/delegation/delegation.h"
#include "sandboxd/runtime/descriptors/temporary.h"
#include "sandboxd/runtime/output/message.h"
#include "sandboxd/runtime/signals/actions.h"
#include "sandboxd/runtime/threads/thread.h"

#include <errno.h>
#include <string.h>

static void say_supervisor_is_gone(void)
{
	static uint32_t is_said;

	if (!__atomic_exchange_n(&is_said, true, __ATOMIC_RELAXED))
		report_message("the supervisor is gone, so the permitted calls that need it now fail with EACCES");
}

static int exchange(struct packet *packet, const struct asking *asking)
{
	const struct call *call = asking->call;
	struct packet_header *header = channel_begin(packet, REQUEST_CALL);

	if (!header)
		return -ENOMEM;
	header->call = call->id;
	header->flags = asking->flags | (objects_in_loader(call->site) ? FLAG_IN_LOADER : 0);
	memcpy(header->arguments, call->arguments, sizeof header->arguments);
	testimony_add(packet, asking->flags & FLAG_JUDGED);

	int options = pack_call(packet, asking);

	return options < 0 ? options : channel_ask(packet, (unsigned)options | CHANNEL_MAY_BLOCK);
}

bool ask_supervisor(struct asking asking, long *result)
{
	struct packet packet;
	int error = exchange(&packet, &asking);
	enum reply_kind kind = error ? REPLY_RESULT : packet_header(&packet)->kind;

	if (error == -EPIPE && asking.flags & FLAG_JUDGED)
		say_supervisor_is_gone();
	if (error == -EPIPE || kind == REPLY_NOT_MADE) {
		*result = -EACCES;
		return false;
	}
	if (kind == REPLY_INTERRUPTED)
		*result = thread_self()->signal_waits && actions_restart_call() ? CALL_RESTART : -EINTR;
	else
		*result = error ?: unpack_output(&packet, asking.call, channel_result(&packet));
	return true;
}

long delegation_for_handler(long number, const uint64_t arguments[CALL_ARGUMENTS], long result)
{
	struct call call = {.id = call_from_number((uint64_t)number), .number = number};

	if (!is_delegated(call.id) || call.id == CALL_sendmmsg ||
	    (result != -EACCES && !(result == -ENOSYS && call.id == CALL_openat2)))
		return result;
	memcpy(call.arguments, arguments, sizeof call.arguments);
	ask_supervisor((struct asking){.call = &call, .flags = FLAG_JUDGED | FLAG_IN_HANDLER}, &result);
	temporaries_end();
	return result == CALL_RESTART ? -EINTR : result;
}
