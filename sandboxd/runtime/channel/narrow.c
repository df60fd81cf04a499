#include "sandboxd/runtime/channel/narrow.h"

#include "base/raw.h"
#include "policy/core/request/kernel_flags.h"
#include "sandboxd/runtime/channel/channel.h"
#include "sandboxd/runtime/descriptors/kept.h"
#include "sandboxd/runtime/descriptors/temporary.h"
#include "sandboxd/runtime/memory/sandbox.h"
#include "sandboxd/runtime/threads/thread.h"

#include <linux/magic.h>
#include <linux/sched.h>
#include <sys/statfs.h>

#define NEW_NAMESPACES                                                                                                 \
	(CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS | CLONE_NEWCGROUP |   \
	 CLONE_EMPTY_MNTNS)

/* If the exchange fails, the process keeps no token at all. */
static void exchange_token(enum narrowing narrowing, int subject, unsigned triggers)
{
	_Alignas(16) char memory[SMALL_PACKET_SIZE];
	struct packet packet;

	packet_start(&packet, memory, sizeof memory, REQUEST_NARROW)->arguments[0] = narrowing;
	packet_header(&packet)->arguments[1] = triggers;
	if (subject >= 0)
		packet_lend(&packet, LENT_SUBJECT, subject);

	int error = channel_ask(&packet, CHANNEL_CLOSE_ON_EXEC);
	CLEANUP(raw_close) int token = error ? error : (int)channel_result(&packet);

	descriptors_replace(DESCRIPTOR_TOKEN, token);
}

/* The kept /proc leads out of the new root, so it gives way to the one inside, if there is one. */
static void enter_root(void)
{
	CLEANUP(raw_close) int root = (int)RAW(openat, AT_FDCWD, "/", O_PATH | O_CLOEXEC);
	CLEANUP(raw_close) int proc = (int)RAW(openat, root, "proc", O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	struct statfs mount;

	descriptors_replace(DESCRIPTOR_PROC,
	                    RAW(fstatfs, proc, &mount) == 0 && mount.f_type == PROC_SUPER_MAGIC ? proc : -1);
	if (descriptor(DESCRIPTOR_LINK) >= 0)
		descriptors_replace(DESCRIPTOR_LINK, -1);
	exchange_token(NARROW_ROOT, root, 0);
}

/* Without the claim, two threads would exchange the same token, and one's narrowing would be lost. */
static void narrow(enum narrowing narrowing, int ruleset)
{
	table_claim_for_self();
	if (narrowing != NARROW_RULESET)
		__atomic_store_n(&thread_self()->descriptors->has_moved, true, __ATOMIC_SEQ_CST);
	if (narrowing == NARROW_ROOT)
		enter_root();
	else
		exchange_token(narrowing, ruleset, 0);
	temporaries_end();
}

bool narrow_watches(enum call_id call)
{
	enum operation_id operation = call_spelling(call)->operation;

	return sandbox.settings->is_supervised &&
	       (operation == OP_chroot || operation == OP_pivot_root || operation == OP_unshare ||
	        operation == OP_setns || operation == OP_landlock_restrict_self);
}

void narrow_after(const struct call *call)
{
	if (call->id == CALL_landlock_restrict_self) {
		if ((int)call->arguments[0] >= 0)
			narrow(NARROW_RULESET, (int)call->arguments[0]);
	} else if (call->id == CALL_unshare) {
		if (call->arguments[0] & (NEW_NAMESPACES | UNSHARE_EMPTY_MNTNS))
			narrow(NARROW_NAMESPACES, -1);
	} else {
		narrow(call->id == CALL_setns ? NARROW_NAMESPACES : NARROW_ROOT, -1);
	}
}

void narrow_in_child(uint64_t flags)
{
	if (sandbox.settings->is_supervised && flags & NEW_NAMESPACES)
		narrow(NARROW_NAMESPACES, -1);
}

void narrow_for_triggers(unsigned triggers)
{
	if (!sandbox.settings->is_supervised)
		return;
	table_claim_for_self();
	exchange_token(NARROW_PHASE, -1, triggers);
	temporaries_end();
}
