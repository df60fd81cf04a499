#include "guards/self_protection.h"

#include "base/raw.h"

#include <errno.h>
#include <linux/ioctl.h>
#include <linux/ptrace.h>

/*
 * The words of UFFDIO_REGISTER's structure are start, length, mode and result. Those of UFFDIO_MOVE's are destination,
 * source, length, mode and result. Every other userfaultfd ioctl works only on memory that has been registered.
 */
#define USERFAULTFD_REGISTER _IOWR(0xaa, 0, uint64_t[4])
#define USERFAULTFD_MOVE _IOWR(0xaa, 5, uint64_t[SELF_GUARD_FAULT_WORDS])

static int check_iovecs(const struct self_guard *guard, uint64_t *pointer, uint64_t count, struct iovec *copy)
{
	if (count > SELF_GUARD_IOVECS)
		return -EINVAL;
	if (guard->task->read(guard->task, copy, *pointer, count * sizeof *copy) < 0)
		return -EFAULT;
	*pointer = (uintptr_t)copy;
	for (size_t i = 0; i < count; i++)
		if (guard->is_reserved((uintptr_t)copy[i].iov_base, copy[i].iov_len))
			return -EPERM;
	return 0;
}

/*
 * PTRACE_PEEK and PTRACE_POKE ignore page protections. The addresses of another process's trampolines are not known
 * here, but those pages are execute-only. So any address that process_vm_readv cannot read is refused.
 */
static int check_ptrace(const struct self_guard *guard, const uint64_t *arguments)
{
	uint64_t word;
	const struct iovec local = {&word, sizeof word}, remote = {(void *)arguments[2], sizeof word};

	switch (arguments[0]) {
	case PTRACE_PEEKTEXT:
	case PTRACE_PEEKDATA:
	case PTRACE_POKETEXT:
	case PTRACE_POKEDATA:
		if (guard->in_zone(arguments[2], sizeof word))
			return -EPERM;

		long length = RAW(process_vm_readv, (int)arguments[1], &local, 1, &remote, 1, 0);

		return length == sizeof word ? 0 : length == -ESRCH ? -ESRCH : -EIO;
	default:
		return 0;
	}
}

/* PR_SET_MM can declare any range to be the heap, and brk would then unmap it. */
static int check_layout(const struct self_guard *guard, uint64_t *arguments, struct prctl_mm_map *copy)
{
	if ((int)arguments[1] == PR_SET_MM_START_BRK || (int)arguments[1] == PR_SET_MM_BRK)
		return -EPERM;
	if ((int)arguments[1] != PR_SET_MM_MAP)
		return 0;
	if (guard->task->read(guard->task, copy, arguments[2], sizeof *copy) < 0)
		return -EFAULT;
	arguments[2] = (uintptr_t)copy;
	return copy->brk > copy->start_brk && guard->is_reserved(copy->start_brk, copy->brk - copy->start_brk) ? -EPERM
	                                                                                                       : 0;
}

int self_guard_check(const struct self_guard *guard, enum call_id call, uint64_t arguments[CALL_ARGUMENTS],
                     union self_guard_copy *copy)
{
	switch (call) {
	case CALL_process_vm_writev:
		return check_iovecs(guard, &arguments[3], arguments[4], copy->iovecs);
	case CALL_process_madvise:
		return check_iovecs(guard, &arguments[1], arguments[2], copy->iovecs);
	case CALL_ptrace:
		return check_ptrace(guard, arguments);
	default:
		return check_layout(guard, arguments, &copy->layout);
	}
}

size_t self_guard_fault_request_size(uint32_t request)
{
	return request == USERFAULTFD_REGISTER || request == USERFAULTFD_MOVE ? _IOC_SIZE(request) : 0;
}

bool self_guard_refuses_fault_request(const struct self_guard *guard, uint32_t request, const uint64_t *words)
{
	return request == USERFAULTFD_REGISTER ? guard->is_reserved(words[0], words[1])
	                                       : guard->is_reserved(words[1], words[2]);
}
