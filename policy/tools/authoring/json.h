/* Reads JSON with json-c. NULL stands both for a null and for what is absent, and every function here takes it. */
#pragma once

#include "base/common.h"

#include <json-c/json_object.h>
#include <json-c/json_tokener.h>

struct json_failure {
	const char *reason;
	size_t offset;
};

/*
 * The text, which a NUL follows, must be one object and nothing more. Of two equal keys the last holds. `flags` are
 * json-c's. Returns NULL after filling in the failure; json_object_put() frees the result.
 */
json_object *json_parse(const char *text, size_t length, int flags, struct json_failure *failure);

static inline json_object *json_member(json_object *object, const char *key)
{
	json_object *member = NULL;

	json_object_object_get_ex(object, key, &member);
	return member;
}

/* NULL for anything but a string. */
static inline const char *json_text(json_object *value)
{
	return json_object_is_type(value, json_type_string) ? json_object_get_string(value) : NULL;
}

static inline bool json_is(json_object *value, bool truth)
{
	return json_object_is_type(value, json_type_boolean) && json_object_get_boolean(value) == truth;
}

/* 0 for anything but an array. */
static inline size_t json_count(json_object *array)
{
	return json_object_is_type(array, json_type_array) ? json_object_array_length(array) : 0;
}
