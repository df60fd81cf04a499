/* Finds the calls that the policy allows, with no record, whatever their other arguments and whoever makes them. */
#pragma once

#include "policy/core/tables/calls.h"

/* For fcntl and futex: whether the call is so allowed with this second argument. */
bool command_is_certain(enum call_id call, uint32_t command);

/* For newfstatat and statx: whether the call is so allowed with an empty path, which makes it an fstat. */
bool empty_path_is_certain(enum call_id call);
