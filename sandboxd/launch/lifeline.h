/*
 * Tells processes outside the sandbox that it has ended. The lifeline is a pipe to which nothing is written. Every
 * sandboxed process keeps its writing end, so the other end hangs up when the last has left, or the launch has failed.
 */
#pragma once

/* The end for a detached process to keep, and to poll for POLLHUP. The first call makes the pipe. Do not close it. */
int lifeline_watched_end(void);
/* The end for DESCRIPTOR_LIFELINE, or -1 if nothing watches. */
int lifeline_held_end(void);
