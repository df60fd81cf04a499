#include "sandboxd/runtime/threads/addon.h"

FROZEN const struct addon *addons[ADDON_COUNT];

void addons_choose(void)
{
#define CHOOSE(name) addons[ADDON_##name] = settings_use(sandbox.settings, ADDON_##name) ? &name##_addon : NULL;
	ADDONS(CHOOSE)
}

bool addons_want(enum call_id call)
{
	FOR_EACH_ADDON (addon, wants)
		if (addon->wants(call))
			return true;
	return false;
}

bool addons_watch(int signal)
{
	FOR_EACH_ADDON (addon, watches)
		if (addon->watches(signal))
			return true;
	return false;
}
