/* Gives the hints of the standard sandbox. Under the full floor the supervisor counts them, and otherwise each process.
 */
#pragma once

#include "sandboxd/records/record.h"

/* Whether to gather a record for hint_refusal(). It makes no system call, and `judged` may be NULL. */
bool hint_is_wanted(struct verdict verdict, const struct request *judged);
void hint_refusal(struct record_workspace *workspace, struct record *record);
