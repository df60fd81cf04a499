/* Branch protection, the instruction cache, and the extensions of a signal frame. */
#include "base/raw.h"
#include "sandboxd/runtime/descriptors/forward.h"
#include "sandboxd/runtime/entry/arch/risc/risc.h"
#include "sandboxd/runtime/memory/sandbox.h"
#include "sandboxd/runtime/threads/program_memory.h"
#include "sandboxd/runtime/threads/thread.h"

#include <errno.h>
#include <string.h>

#define CAPABILITY_SVE (1UL << 22)      /* HWCAP_SVE */
#define CAPABILITY_SME (1UL << 23)      /* HWCAP2_SME */
#define CAPABILITY_BTI (1UL << 17)      /* HWCAP2_BTI */
#define BRANCH_TYPE_CALL 0x800UL        /* PSR_BTYPE_C */
#define STATE_NO_TAG_CHECKS (1UL << 25) /* PSR_TCO_BIT */
#define EXTRA_CONTEXT_MAGIC 0x45585401U /* EXTRA_MAGIC */
#define PLAIN_VECTORS_SIZE 528          /* of struct fpsimd_context, which the kernel puts first */
#define PRCTL_SET_SHADOW_STACK 75

/*
 * The head of any extension in a signal frame (the kernel's _aarch64_ctx). Only extra_context has the last two members,
 * which locate the extensions that did not fit.
 */
struct extension {
	uint32_t magic, size;
	uintptr_t extra;
	uint32_t extra_size;
};

static FROZEN bool has_bti;
FROZEN bool has_long_vectors;

void cpu_start(uint64_t capabilities, uint64_t more_capabilities)
{
	has_bti = more_capabilities & CAPABILITY_BTI;
	has_long_vectors = capabilities & CAPABILITY_SVE || more_capabilities & CAPABILITY_SME;
}

int cpu_asked_protections(int fd, uint64_t offset)
{
	struct {
		Elf64_Nhdr head;
		char name[sizeof ELF_NOTE_GNU];
		uint32_t words[252]; /* the kernel takes no longer note */
	} note = {0};

	if (!has_bti || RAW(pread64, fd, &note, sizeof note, offset) < 0 || note.head.n_type != NT_GNU_PROPERTY_TYPE_0)
		return 0;

	size_t count = smaller(note.head.n_descsz / sizeof *note.words, COUNT(note.words));

	/* A property is its type, its size, and its value padded to eight bytes. */
	for (size_t i = 0; i + 2 < count; i += 2 + align_up(note.words[i + 1], 8) / sizeof *note.words)
		if (note.words[i] == GNU_PROPERTY_AARCH64_FEATURE_1_AND)
			return note.words[i + 2] & GNU_PROPERTY_AARCH64_FEATURE_1_BTI ? CPU_CODE_PROTECTIONS : 0;
	return 0;
}

/*
 * Signal frames that the runtime builds have no entry on a shadow stack. EINVAL is the answer of a CPU without a
 * guarded control stack.
 */
static long make_cpu_prctl(struct call *call)
{
	return (int)call->arguments[0] == PRCTL_SET_SHADOW_STACK ? -EINVAL : call_forward(call);
}

call_maker *cpu_call_maker(enum call_id call)
{
	return call == CALL_prctl ? make_cpu_prctl : NULL;
}

/* Its cache operations reach every core. */
void cpu_clean_code(const uint8_t *start, size_t size)
{
	__builtin___clear_cache((char *)start, (char *)start + size);
}

void cpu_sync_code(void)
{
	__asm__ volatile("isb" : : : "memory");
}

/* The kernel validates the extensions when it loads them; this only finds their end. */
bool context_measure(uintptr_t context, struct context_extent *extent)
{
	const size_t head = offsetof(struct extension, extra), terminator = 16;
	struct extension extension;

	for (size_t at = offsetof(struct context, extensions); at + terminator <= sizeof(struct context);
	     at += extension.size) {
		if (program_read(&extension, context + at, head) < 0)
			return false;
		extent->size = at + head;
		if (extension.magic == EXTRA_CONTEXT_MAGIC) {
			if (program_read(&extension, context + at, sizeof extension) < 0)
				return false;
			extent->pointer_at = at + head;
			extent->pointee_at = at + extension.size + terminator;
			extent->size = extent->pointee_at + extension.extra_size;
		}
		if (!extension.size || extension.magic == EXTRA_CONTEXT_MAGIC)
			return true;
	}
	return false;
}

void context_clear_padding(struct context *context)
{
	context->padding = 0;
}

/*
 * Without the other extensions, the thread goes on as the runtime's signal handler started: out of SME's streaming
 * mode, and with no matrix state.
 */
void context_drop_extensions(struct context *context)
{
	memset(context->extensions + PLAIN_VECTORS_SIZE, 0, sizeof(struct extension));
}

bool context_enter_signal_handler(struct context *context, const struct signal_action *action, uintptr_t frame_record)
{
	uint64_t *x = context->registers.x;

	if (program_write(frame_record, &x[REGISTER_FRAME], CPU_FRAME_RECORD_SIZE) < 0)
		return false;
	x[REGISTER_FRAME] = frame_record;
	x[REGISTER_LINK] = action->flags & ACTION_HAS_RESTORER ? action->restorer : thread_self()->lane.restorer;
	registers_set_pc(&context->registers, action->handler);
	x[REGISTER_STATE] = (x[REGISTER_STATE] & ~STATE_NO_TAG_CHECKS) | (has_bti ? BRANCH_TYPE_CALL : 0);
	context_drop_extensions(context);
	return true;
}
