/*
 * Fault injection: the counts behind `chance`, `nth` and `after`.
 *
 * A process counts the calls that reach each such rule. A call's die is a hash of the seed, the process's place in the
 * family tree, the rule and the call's ordinal, so no other rule or process can disturb it.
 */
#pragma once

/* Before judging what is no system call, and is judged once. Only if the run uses this add-on. */
void injection_forget_turns(void);
