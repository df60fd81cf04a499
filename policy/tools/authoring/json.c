#include "policy/tools/authoring/json.h"

json_object *json_parse(const char *text, size_t length, int flags, struct json_failure *failure)
{
	json_tokener *tokener = json_tokener_new();

	*failure = (struct json_failure){"out of memory", 0};
	if (!tokener)
		return NULL;
	json_tokener_set_flags(tokener, JSON_TOKENER_STRICT | flags);

	/* The NUL tells json-c that no more will come. */
	json_object *root = json_tokener_parse_ex(tokener, text, (int)length + 1);
	enum json_tokener_error error = json_tokener_get_error(tokener);

	*failure =
	        (struct json_failure){error ? json_tokener_error_desc(error) : "expected one object and nothing more",
	                              smaller(json_tokener_get_parse_end(tokener), length)};
	json_tokener_free(tokener);
	if (json_object_is_type(root, json_type_object) && failure->offset == length)
		return root;
	json_object_put(root);
	return NULL;
}
