/* Limits the rate of records, and counts those that it drops. Each process has a separate allowance. */
#pragma once

#include "sandboxd/records/record.h"

/* Whether to write the record. If not, it has been counted. */
bool flood_admits(struct record *record);

/* Counts records that were left out. */
void flood_count(uint32_t dropped);
/* How many this process has left out since it last asked. */
uint32_t flood_take_count(void);
/* Whether flood_take_count() may give more than 0. It makes no system call. */
bool flood_has_count(void);
