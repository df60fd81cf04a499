/* Writes the hint for a refusal of the standard sandbox. docs/running/logging.md says which refusals get one. */
#pragma once

#include "sandboxd/abi/hint.h"
#include "sandboxd/records/record.h"

/* Whether the verdict could deserve a hint. This is cheap, and `judged` may be NULL. */
bool hint_is_possible(struct verdict verdict, const struct request *judged);

/* False if the refusal gets no hint. It overwrites the workspace's `judged`, `site` and `caller`. */
bool hint_for_record(struct hint *hint, const struct record *record, struct record_workspace *workspace,
                     struct witness *witness);
