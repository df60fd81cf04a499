#include "sandboxd/runtime/vectors.h"

#include "base/raw.h"

#include <linux/prctl.h>
#include <string.h>

struct vectors vectors_at(uintptr_t *sp)
{
	struct vectors vectors = {.sp = sp, .argv = (char **)sp + 1, .envp = (char **)sp + 1 + sp[0] + 1};

	while (vectors.envp[vectors.envp_count])
		vectors.envp_count++;
	vectors.auxv = (Elf64_auxv_t *)(vectors.envp + vectors.envp_count + 1);
	while (vectors.auxv[vectors.auxv_count++].a_type != AT_NULL)
		;
	return vectors;
}

uint64_t *vectors_auxiliary(const struct vectors *vectors, uint64_t type)
{
	Elf64_auxv_t *entry = vectors->auxv;

	while (entry->a_type != type && entry->a_type != AT_NULL)
		entry++;
	return &entry->a_un.a_val;
}

/* The records' strings come last but for the runtime's own AT_EXECFN, and one of them held the name at twice its size.
 */
void vectors_erase_records(struct vectors *vectors, size_t count, const char *name)
{
	char **records = vectors->envp + vectors->envp_count - count;
	char *strings = records[0];
	char *old_name = (char *)*vectors_auxiliary(vectors, AT_EXECFN);
	size_t auxv_size = vectors->auxv_count * sizeof *vectors->auxv;

	memset(strings, 0, (size_t)(old_name - strings) + strlen(old_name));
	*vectors_auxiliary(vectors, AT_EXECFN) = (uintptr_t)memcpy(strings, name, strlen(name) + 1);
	records[0] = NULL;
	vectors->envp_count -= count;
	vectors->auxv = memmove(records + 1, vectors->auxv, auxv_size);
	memset(vectors->auxv + vectors->auxv_count, 0, count * sizeof *records);
}

void vectors_publish(const struct vectors *vectors, const struct image *program, uintptr_t heap)
{
	uintptr_t strings_end = *vectors_auxiliary(vectors, AT_EXECFN);
	uintptr_t environment = vectors->envp_count ? (uintptr_t)vectors->envp[0] : strings_end;
	struct prctl_mm_map map = {
	        .start_code = program->code_start,
	        .end_code = program->code_end,
	        .start_data = program->data_start,
	        .end_data = program->data_end,
	        .start_brk = heap,
	        .brk = heap,
	        .start_stack = (uintptr_t)vectors->sp,
	        .arg_start = (uintptr_t)vectors->argv[0],
	        .arg_end = environment,
	        .env_start = environment,
	        .env_end = strings_end,
	        .auxv = (__u64 *)vectors->auxv,
	        .auxv_size = (uint32_t)(vectors->auxv_count * sizeof *vectors->auxv),
	        .exe_fd = (uint32_t)-1,
	};

	/* A kernel without CONFIG_CHECKPOINT_RESTORE refuses. The heap then follows the runtime, which works as well.
	 */
	RAW(prctl, PR_SET_MM, PR_SET_MM_MAP, &map, sizeof map);
}
