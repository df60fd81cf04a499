/* For the messages that are given once for each kind: in the whole run under the full floor, and else in each process.
 */
#pragma once

#include "sandboxd/records/record.h"

/* Refusals are of one kind if one rule refuses one operation: in one directory, or else with the same suggestion. */
uint64_t kind_of_refusal(const struct record *record);

/* True only the first time that it is asked about a kind. */
bool kind_is_new(uint64_t kind);
