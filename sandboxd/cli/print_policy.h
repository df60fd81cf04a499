/* --print-policy: one .pol file that stands for a run's flags, its rules and its policy file. */
#pragma once

#include "guards/floor/floor.h"
#include "policy/tools/flags/flags.h"

/* `floor` is that of --floor, or NULL. Returns false after printing what is wrong with the policy. */
MUST_CHECK bool print_policy(struct flags *flags, const enum floor_mode *floor);
