/* A handler that leaves no vector register as it was. */
#include "handlers/vectors.h"

#include <detox/handler.h>

DETOX_HANDLER(0);

static void wreck(void)
{
	static struct vectors zeros, lost;

	with_vectors(&zeros, &lost, nothing);
}

long add_one(struct detox_call *call, void *state)
{
	(void)state;
	wreck();

	long result = detox_perform(call);

	wreck();
	return result + 1;
}
