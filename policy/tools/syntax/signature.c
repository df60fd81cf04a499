#include "policy/tools/syntax/signature.h"

#include <string.h>

#define RAW_PREFIX "raw."

struct signature signature_of(const char *name)
{
	struct signature signature = {.raw = strncasecmp(name, RAW_PREFIX, strlen(RAW_PREFIX)) == 0};
	const struct call_name *found = call_name_find(signature.raw ? name + strlen(RAW_PREFIX) : name);

	if (!found || (signature.raw && found->call == CALL_UNKNOWN))
		return signature;
	const struct spelling *spelling = signature.raw ? call_spelling(found->call) : &found->spelling;
	const struct parameter *fields = operation_fields(operation_info(spelling->operation));

	signature.name = found;
	signature.count = spelling->count;
	for (unsigned i = 0; i < spelling->count; i++) {
		struct parameter *parameter = &signature.parameters[i];

		*parameter = spelling_arguments(spelling)[i];
		if (parameter->field != NO_FIELD)
			parameter->bits = fields[parameter->field].bits;
	}

	/* openat2 and clone3 pass their flags in a structure. A rule tests those flags in place of its address. */
	if (found->call == CALL_openat2)
		signature.parameters[2] = fields[FIELD_open_flags];
	if (found->call == CALL_clone3)
		signature.parameters[0] = fields[FIELD_clone_flags];
	return signature;
}
