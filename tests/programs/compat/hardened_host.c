/* hardened_host RESTRICTION COMMAND...: runs a command as a hardened service manager or container would. */
#include "filter.h"
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#define SET_MDWE 65
#define MDWE_REFUSE_EXEC_GAIN 1
#define UNSUPPORTED 77

/* systemd's MemoryDenyWriteExecute, on kernels without PR_SET_MDWE. */
static long filter_executable_memory(void)
{
	struct sock_filter code[] = {
	        LOAD_NUMBER,
	        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mprotect, 0, 2),
	        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2])),
	        BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, PROT_EXEC, 4, 5),
	        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mmap, 0, 4),
	        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2])),
	        BPF_STMT(BPF_ALU | BPF_AND | BPF_K, PROT_WRITE | PROT_EXEC),
	        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, PROT_WRITE | PROT_EXEC, 0, 1),
	        RETURN(SECCOMP_RET_ERRNO | EPERM),
	        RETURN(SECCOMP_RET_ALLOW),
	};
	return install_filter(code, sizeof code / sizeof *code, 0);
}

static long restrict_by(const char *name)
{
	static const struct {
		const char *name;
		int number, error;
	} missing[] = {
	        {"no-openat2", SYS_openat2, ENOSYS},
	        {"no-clone3", SYS_clone3, ENOSYS},
	        {"no-faccessat2", SYS_faccessat2, ENOSYS},
	        {"no-close_range", SYS_close_range, ENOSYS},
	        {"no-process_vm_readv", SYS_process_vm_readv, EPERM},
	        {"no-memfd_create", SYS_memfd_create, EPERM},
	        {"no-execveat", SYS_execveat, EPERM},
	        {"no-seccomp", SYS_seccomp, EPERM},
	};
	if (strcmp(name, "mdwe") == 0)
		return prctl(SET_MDWE, MDWE_REFUSE_EXEC_GAIN, 0, 0, 0);
	if (strcmp(name, "mdwe-filter") == 0)
		return filter_executable_memory();
	for (size_t i = 0; i < sizeof missing / sizeof *missing; i++)
		if (strcmp(name, missing[i].name) == 0)
			return filter_one_call(missing[i].number, SECCOMP_RET_ERRNO | missing[i].error, 0);
	_exit(2);
}

int main(int count, char **words)
{
	if (count < 3)
		return 2;
	if (restrict_by(words[1]) != 0)
		return UNSUPPORTED;
	execv(words[2], words + 2);
	perror(words[2]);
	return 1;
}
