/* A handler that reads the counter itself. */
#include <detox/handler.h>

DETOX_HANDLER(0);

long advances(__attribute__((unused)) struct detox_call *call, __attribute__((unused)) void *state)
{
	uint64_t before = __builtin_ia32_rdtsc();

	return __builtin_ia32_rdtsc() > before ? 77 : 0;
}
