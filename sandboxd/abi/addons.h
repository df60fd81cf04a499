/* The add-ons: parts of the runtime that only some runs use. */
#pragma once

/*
 * Each is a folder of sandboxd/addons/ and a section of the runtime's image. A call goes through them in this order, so
 * a trace shows an injected fault, and a fault is counted once however often a handler has its call judged.
 */
#define ADDONS(X) X(trace) X(injection) X(hooks) X(handlers) X(stats)

enum addon_id {
#define ADDON_ID(name) ADDON_##name,
	ADDONS(ADDON_ID)
#undef ADDON_ID
	ADDON_COUNT,
};
