#include "sandboxd/runtime/entry/start_stack.h"

#include "base/raw.h"

#include <linux/prctl.h>
#include <string.h>

struct start_stack start_stack_at(uintptr_t *sp)
{
	struct start_stack stack = {.sp = sp, .argv = (char **)sp + 1, .envp = (char **)sp + 1 + sp[0] + 1};

	while (stack.envp[stack.envp_count])
		stack.envp_count++;
	stack.auxv = (Elf64_auxv_t *)(stack.envp + stack.envp_count + 1);
	while (stack.auxv[stack.auxv_count++].a_type != AT_NULL)
		;
	return stack;
}

uint64_t *start_stack_auxiliary(const struct start_stack *stack, uint64_t type)
{
	Elf64_auxv_t *entry = stack->auxv;

	while (entry->a_type != type && entry->a_type != AT_NULL)
		entry++;
	return &entry->a_un.a_val;
}

/*
 * The handover strings come last on the stack, but for the runtime's AT_EXECFN. The name fits there, since one of them
 * held it, encoded.
 */
void start_stack_erase_handover(struct start_stack *stack, size_t count, const char *name)
{
	char **handover_strings = stack->envp + stack->envp_count - count;
	char *strings = handover_strings[0];
	char *old_name = (char *)*start_stack_auxiliary(stack, AT_EXECFN);
	size_t auxv_size = stack->auxv_count * sizeof *stack->auxv;

	memset(strings, 0, (size_t)(old_name - strings) + strlen(old_name));
	*start_stack_auxiliary(stack, AT_EXECFN) = (uintptr_t)memcpy(strings, name, strlen(name) + 1);
	handover_strings[0] = NULL;
	stack->envp_count -= count;
	stack->auxv = memmove(handover_strings + 1, stack->auxv, auxv_size);
	memset(stack->auxv + stack->auxv_count, 0, count * sizeof *handover_strings);
}

void start_stack_publish(const struct start_stack *stack, const struct load_info *program, uintptr_t heap)
{
	uintptr_t strings_end = *start_stack_auxiliary(stack, AT_EXECFN);
	uintptr_t environment = stack->envp_count ? (uintptr_t)stack->envp[0] : strings_end;
	struct prctl_mm_map map = {
	        .start_code = program->code_start,
	        .end_code = program->code_end,
	        .start_data = program->data_start,
	        .end_data = program->data_end,
	        .start_brk = heap,
	        .brk = heap,
	        .start_stack = (uintptr_t)stack->sp,
	        .arg_start = (uintptr_t)stack->argv[0],
	        .arg_end = environment,
	        .env_start = environment,
	        .env_end = strings_end,
	        .auxv = (__u64 *)stack->auxv,
	        .auxv_size = (uint32_t)(stack->auxv_count * sizeof *stack->auxv),
	        .exe_fd = (uint32_t)-1,
	};

	/* A kernel without CONFIG_CHECKPOINT_RESTORE refuses. The heap then follows the runtime, and still works. */
	RAW(prctl, PR_SET_MM, PR_SET_MM_MAP, &map, sizeof map);
}
