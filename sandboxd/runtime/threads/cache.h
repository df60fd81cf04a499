/* Memory that belongs to the running thread, for parts of the runtime that want no lock. */
#pragma once

#include "base/common.h"
#include "sandboxd/abi/addons.h"

enum thread_cache {
	THREAD_CACHE_CALLERS,
	THREAD_CACHE_REGEX,
	THREAD_CACHE_VECTOR_STATE,
	THREAD_CACHE_PACKET,
	THREAD_CACHE_TESTIMONY,
	THREAD_CACHE_ARGUMENTS,
	THREAD_CACHE_ENVIRONMENT,
	THREAD_CACHE_ADDONS, /* see enum addon_cache */
	THREAD_CACHE_COUNT = THREAD_CACHE_ADDONS + ADDON_CACHE_COUNT,
};

/* Mapped and zeroed on first use; a later thread may inherit it as it was left. Always ask for the same size. NULL if
 * memory is short. */
void *thread_cache(enum thread_cache which, size_t size);
