/* The resolver's seccomp filter. A bug in it could use the network, but open no file and reach no other process. */
#include "base/raw.h"
#include "base_arch.h"
#include "guards/floor/decision_graph.h"
#include "sandboxd/resolver/resolver.h"

#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#define ARGUMENT(index) offsetof(struct seccomp_data, args[index])
#define NUMBER offsetof(struct seccomp_data, nr)
#define FILTER_LIMIT 128

static const uint16_t needed[] = {
        CALL_accept4, CALL_connect, CALL_recvfrom, CALL_sendmsg,   CALL_close, CALL_poll,       CALL_ppoll,
        CALL_brk,     CALL_munmap,  CALL_madvise,  CALL_getrandom, CALL_exit,  CALL_exit_group, CALL_restart_syscall,
};

static decision decide_call(struct decisions *decisions, enum call_id call, decision then, decision otherwise)
{
	return call_number(call) < 0 ? otherwise
	                             : decide_bits(decisions, NUMBER, UINT32_MAX, call_number(call), then, otherwise);
}

static decision decide(struct decisions *decisions)
{
	decision next = END_ENOSYS, plain = decide_bits(decisions, ARGUMENT(2), UINT32_MAX, 0, END_ALLOW, END_EPERM);
	decision six = decide_bits(decisions, ARGUMENT(0), UINT32_MAX, AF_INET6, plain, END_EPERM);

	for (size_t i = 0; i < COUNT(needed); i++)
		next = decide_call(decisions, needed[i], END_ALLOW, next);
	next = decide_call(decisions, CALL_socket, decide_bits(decisions, ARGUMENT(0), UINT32_MAX, AF_INET, plain, six),
	                   next);
	next = decide_call(decisions, CALL_mmap,
	                   decide_bits(decisions, ARGUMENT(2), PROT_EXEC, 0, END_ALLOW, END_EPERM), next);
	return decide_bits(decisions, offsetof(struct seccomp_data, arch), UINT32_MAX, CPU_AUDIT_ARCH, next, END_KILL);
}

bool resolver_confine(void)
{
	struct sock_filter steps[FILTER_LIMIT] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, NUMBER)};
	CLEANUP(decisions_free) struct decisions decisions = {0};
	size_t length = decisions_emit(&decisions, decide(&decisions), NUMBER, steps + 1, FILTER_LIMIT - 1);
	const struct sock_fprog program = {(unsigned short)(length + 1), steps};

	return length && !decisions.out_of_memory && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
	       RAW(seccomp, SECCOMP_SET_MODE_FILTER, 0, &program) == 0;
}
