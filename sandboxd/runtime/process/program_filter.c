#include "sandboxd/runtime/process/program_filter.h"

#include "base/bpf.h"
#include "base_arch.h"
#include "guards/gate.h"
#include "sandboxd/runtime/cpu/cpu.h"
#include "sandboxd/runtime/descriptors/forward.h"
#include "sandboxd/runtime/memory/lock.h"
#include "sandboxd/runtime/memory/sandbox.h"
#include "sandboxd/runtime/memory/zone.h"
#include "sandboxd/runtime/threads/program_memory.h"
#include "sandboxd/runtime/threads/thread.h"

#include <errno.h>
#include <string.h>

#define CALLER offsetof(struct seccomp_data, instruction_pointer)
#define PREFIX_LENGTH 7
#define HIGHEST_ERRNO 4095

static struct lock lock;

void program_filter_lock(void)
{
	lock_take(&lock);
}

void program_filter_unlock(void)
{
	lock_release(&lock);
}

/* Whether only the dispatcher can enforce this filter: it reads the instruction pointer, or is strict mode. */
static bool needs_dispatcher(const struct program_filter *filter)
{
	for (uint32_t i = 0; i < filter->length; i++)
		if (filter->steps[i].code == (BPF_LD | BPF_W | BPF_ABS) && filter->steps[i].k - CALLER < 8)
			return true;
	return !filter->length;
}

static uint32_t run_strict_mode(int number)
{
	bool allowed =
	        number == __NR_read || number == __NR_write || number == __NR_exit || number == __NR_rt_sigreturn;

	if (!allowed)
		RAW(tkill, RAW(gettid), SIGKILL);
	return allowed ? SECCOMP_RET_ALLOW : SECCOMP_RET_KILL_PROCESS;
}

static uint32_t run_filters(const struct seccomp_data *data)
{
	uint32_t result = SECCOMP_RET_ALLOW;

	for (const struct program_filter *filter = thread_self()->filters; filter; filter = filter->older)
		result = bpf_stricter(result, filter->length ? bpf_run(filter->steps, filter->length, data)
		                                             : run_strict_mode(data->nr));
	return result;
}

bool program_filter_has_objection(enum call_id call)
{
	const struct seccomp_data data = {.nr = call_number(call), .arch = CPU_AUDIT_ARCH};

	return !thread_self()->fast_limit || run_filters(&data) != SECCOMP_RET_ALLOW;
}

static void raise_trap(const struct seccomp_data *data, uint32_t mark)
{
	siginfo_t info = {.si_signo = SIGSYS, .si_errno = (int)mark, .si_code = SIGNAL_FROM_SECCOMP};

	info.si_call_addr = (void *)data->instruction_pointer;
	info.si_syscall = data->nr;
	info.si_arch = data->arch;
	signals_hold(&info, true);
}

bool program_filter_passes(struct call *call, long *result)
{
	struct seccomp_data data = {(int)call->number, CPU_AUDIT_ARCH, call->site + CPU_CALL_SIZE, {0}};

	memcpy(data.args, call->arguments, sizeof data.args);

	uint32_t answer = run_filters(&data);
	uint32_t action = answer & SECCOMP_RET_ACTION_FULL;

	switch (action) {
	case SECCOMP_RET_ALLOW:
	case SECCOMP_RET_LOG:
		return true;
	case SECCOMP_RET_USER_NOTIF:
	case SECCOMP_RET_TRACE:
		/* The kernel tells the listener when the call is forwarded, if it has the filter. */
		call->has_listener = true;
		*result = -ENOSYS;
		return thread_self()->fast_limit;
	case SECCOMP_RET_ERRNO:
		*result = -(long)smaller(answer & SECCOMP_RET_DATA, HIGHEST_ERRNO);
		return false;
	case SECCOMP_RET_TRAP:
		raise_trap(&data, answer & SECCOMP_RET_DATA);
		*result = registers_result(call->registers);
		return false;
	default:
		*result = raw_call(0, 0, 0, 0, 0, 0,
		                   action == SECCOMP_RET_KILL_THREAD ? GATE_KILL_THREAD : GATE_KILL_PROCESS);
		return false;
	}
}

static size_t filter_size(size_t length)
{
	return sizeof(struct program_filter) + length * sizeof(struct sock_filter);
}

static void add(struct program_filter *filter)
{
	struct thread *thread = thread_self();

	filter->older = thread->filters;
	thread->filters = filter;
	if (needs_dispatcher(filter)) {
		thread->fast_limit = 0;
		cpu_lane_avoid(0, UINT32_MAX);
	}
}

int program_filter_adopt(const struct sock_filter *steps, size_t length)
{
	struct program_filter *filter = memory_take(filter_size(length));

	if (!filter)
		return -ENOMEM;
	filter->length = (uint32_t)length;
	memcpy(filter->steps, steps, length * sizeof *steps);
	add(filter);
	return 0;
}

static void give_filters(struct thread *thread)
{
	thread->filters = thread_self()->filters;
	thread->fast_limit = thread_self()->fast_limit;
}

void program_filter_inherit(struct thread *child)
{
	program_filter_lock();
	give_filters(child);
	program_filter_unlock();
}

/* Under `guard caller:off` a call need not pass the gate, so the filter is shown every call but the runtime's. */
static void write_prefix(struct sock_filter *steps, bool reaches_filter)
{
	bool range_is_shown = sandbox.settings->guard_caller || !reaches_filter;
	uintptr_t start = (uintptr_t)(range_is_shown ? gate_start : gate_runtime);
	uintptr_t end = !reaches_filter ? start : (uintptr_t)(range_is_shown ? gate_runtime : gate_end);
	uint8_t inside = range_is_shown, outside = !range_is_shown;
	const struct sock_filter prefix[PREFIX_LENGTH] = {
	        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, CALLER + 4),
	        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, start >> 32, 0, 3 + outside),
	        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, CALLER),
	        BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, (uint32_t)start, 0, 1 + outside),
	        BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, (uint32_t)end, outside, inside),
	        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	        BPF_STMT(BPF_LD | BPF_IMM, 0),
	};

	memcpy(steps, prefix, sizeof prefix);
}

/* The kernel checks the filter, and the flags. */
static long install(struct call *call, struct program_filter *filter, unsigned flags)
{
	size_t size = (PREFIX_LENGTH + filter->length) * sizeof(struct sock_filter);
	struct sock_fprog program = {(unsigned short)(PREFIX_LENGTH + filter->length), memory_take(size)};

	if (!program.filter)
		return -ENOMEM;
	write_prefix(program.filter, !needs_dispatcher(filter));
	memcpy(program.filter + PREFIX_LENGTH, filter->steps, filter->length * sizeof(struct sock_filter));
	call->arguments[2] = (uintptr_t)&program;

	program_filter_lock();

	long result = call_forward(call);

	if (result == 0 || (result > 0 && flags & SECCOMP_FILTER_FLAG_NEW_LISTENER))
		add(filter);
	if (thread_self()->filters == filter && flags & SECCOMP_FILTER_FLAG_TSYNC) {
		for (struct thread *thread = thread_list(); thread; thread = thread->next)
			if (thread->process == thread_self()->process)
				give_filters(thread);
		thread_list_done();
	}
	program_filter_unlock();
	memory_give(program.filter, size);
	return result;
}

static long add_filter(struct call *call, unsigned flags)
{
	struct sock_fprog program;

	/* Programs probe for flags with a null pointer, and the kernel knows the errno. */
	if (program_read(&program, call->arguments[2], sizeof program) < 0) {
		call->arguments[2] = 0;
		return call_forward(call);
	}
	if (!program.len || program.len > BPF_MAXINSNS || !program.filter)
		return -EINVAL;

	struct program_filter *filter = memory_take(filter_size(program.len));

	if (!filter)
		return -ENOMEM;
	filter->length = program.len;

	long result = program_read(filter->steps, (uintptr_t)program.filter, program.len * sizeof *program.filter);

	if (!result)
		result = install(call, filter, flags);
	if (thread_self()->filters != filter)
		memory_give(filter, filter_size(program.len));
	return result;
}

long make_seccomp(struct call *call)
{
	bool by_prctl = call->id == CALL_prctl;
	uint64_t mode = by_prctl ? call->arguments[1] : (uint32_t)call->arguments[0];
	unsigned flags = by_prctl ? 0 : (unsigned)call->arguments[1];

	if (mode == (by_prctl ? SECCOMP_MODE_FILTER : SECCOMP_SET_MODE_FILTER))
		return add_filter(call, flags);
	if (mode != (by_prctl ? SECCOMP_MODE_STRICT : SECCOMP_SET_MODE_STRICT))
		return call_forward(call);
	/* Strict mode is emulated, since the kernel refuses it to a process that has the floor's filter. */
	if (thread_self()->filters || flags || (!by_prctl && call->arguments[2]))
		return -EINVAL;
	return program_filter_adopt(&(struct sock_filter){0}, 0);
}
