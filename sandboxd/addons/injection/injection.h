/*
 * Fault injection: the counts behind `chance`, `nth` and `after`.
 *
 * A process counts the calls that reach each such rule. A call's turn at a rule is its ordinal in that count, and a
 * random number for `chance`. That number is a hash of the seed, the process's lineage (its position in the tree of
 * forks), the rule and the ordinal, so no other rule or process can disturb it.
 */
#pragma once

/*
 * Starts new turns for a hooked function or a read of the counter, which does not pass through `around`. Call it only
 * if the run uses this add-on.
 */
void injection_forget_turns(void);
