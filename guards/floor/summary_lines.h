/* The functions that each write one line of the summary. */
#pragma once

#include "guards/floor/clause_keys.h"
#include "guards/floor/landlock_state.h"
#include "guards/floor/phrase.h"
#include "guards/floor/summary.h"

typedef void summary_writer(struct phrase *phrase, const struct summary_source *source);

/* summary_files.c */
summary_writer say_reading, say_writing, say_removing, say_changing, say_running;
/* summary_network.c */
summary_writer say_reaching, say_listening;

/* summary.c: whether some call of the operation passes a gate, for the policy's sake or the runtime's. */
bool gate_passes(const struct floor *floor, enum operation_id operation);

/* What the kernel holds by Landlock against the sandbox, other than under the full floor. */
static inline struct restrictions held_by_landlock(const struct summary_source *source)
{
	return source->floor->mode == FLOOR_OFF ? (struct restrictions){0} : source->landlock->held;
}
