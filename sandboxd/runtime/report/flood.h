/* Keeps a flood of records within bounds, and counts what that costs. Each process has its own allowance. */
#pragma once

#include "sandboxd/runtime/report/record.h"

/* Whether to write the record. If not, it has been counted. */
bool flood_admits(struct record *record);

/* Counts records that were left out. */
void flood_count(uint32_t dropped);
/* How many this process has left out since it last asked. */
uint32_t flood_take_count(void);
/* Whether that may be more than none. Makes no system call. */
bool flood_has_count(void);
