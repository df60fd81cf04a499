/*
 * Gives detox a large enough stack. RLIMIT_STACK is meant for the program, and may be less than detox needs to compile
 * a policy.
 */
#pragma once

/* Calls `body` on a stack that is large enough, and returns its result. The limit stays as it is. */
int run_on_large_stack(int (*body)(int argc, char **argv), int argc, char **argv);
