/* An interpreter for classic BPF, which runs a seccomp filter as the kernel would. */
#pragma once

#include "base/common.h"

#include <linux/filter.h>
#include <linux/seccomp.h>

/* The filter's result. A filter that the kernel would reject gives SECCOMP_RET_KILL_PROCESS. */
uint32_t bpf_run(const struct sock_filter *filter, size_t length, const struct seccomp_data *data);

/* Of two filters' results, the one that the kernel acts on. The newer filter wins a tie. */
static inline uint32_t bpf_stricter(uint32_t newer, uint32_t older)
{
	return (int32_t)(older & SECCOMP_RET_ACTION_FULL) < (int32_t)(newer & SECCOMP_RET_ACTION_FULL) ? older : newer;
}
