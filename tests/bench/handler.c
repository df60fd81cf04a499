/* The cheapest handler, built both with and without vector state. */
#include "include/detox/handler.h"

DETOX_HANDLER(DETOX_COMPILER_USES_VECTORS ? 0 : DETOX_NO_VECTOR_STATE);

DETOX_EXTERN detox_handler fake;

long fake(struct detox_call *call, void *state)
{
	(void)call, (void)state;
	return 7654321;
}
