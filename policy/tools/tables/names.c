#include "policy/tools/tables/names.h"

#include <stdlib.h>
#include <strings.h>

static int compare_call_name(const void *name, const void *entry)
{
	return strcasecmp(name, ((const struct call_name *)entry)->spelling.name);
}

static int compare_constant(const void *name, const void *entry)
{
	return strcasecmp(name, ((const struct constant *)entry)->name);
}

static int compare_call_group(const void *name, const void *entry)
{
	return strcasecmp(name, ((const struct call_group *)entry)->name);
}

const struct call_name *call_name_find(const char *name)
{
	return bsearch(name, call_names, call_name_count, sizeof *call_names, compare_call_name);
}

const struct constant *constant_find(const char *name)
{
	return bsearch(name, constants, constant_count, sizeof *constants, compare_constant);
}

const struct call_group *call_group_find(const char *name)
{
	return bsearch(name, call_groups, call_group_count, sizeof *call_groups, compare_call_group);
}
