/* The add-ons: parts of the runtime that only some runs use. */
#pragma once

/*
 * Each add-on is a folder of sandboxd/addons/ and a section of the runtime's image. A call goes through them in this
 * order. So a trace shows an injected failure, and injection counts a call once, however often handlers have it judged.
 */
#define ADDONS(X) X(mvx) X(trace) X(injection) X(hooks) X(handlers) X(phases) X(learning) X(hosts) X(stats)

enum addon_id {
#define ADDON_ID(name) ADDON_##name,
	ADDONS(ADDON_ID)
#undef ADDON_ID
	ADDON_COUNT,
};

/* The add-ons that keep memory for each thread. Every thread pays for each entry, in every run. */
enum addon_cache {
	CACHE_OF_mvx,
	CACHE_OF_trace = CACHE_OF_mvx + 2,
	CACHE_OF_injection,
	CACHE_OF_handlers,
	ADDON_CACHE_COUNT = CACHE_OF_handlers + 2,
};
