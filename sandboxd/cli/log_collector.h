/* Collects the log of the run that `detox learn` audits. Any failure here ends detox, with a message. */
#pragma once

#include <pthread.h>
#include <stdio.h>

/*
 * The log comes through a socket and stays in memory, so that neither a full disk nor anyone's RLIMIT_FSIZE loses a
 * record. Each record is one packet, so those of many processes do not mix.
 */
struct collector {
	int ours, theirs;
	char *record;
	pthread_t thread;
	FILE *memory;
	char *text;
	size_t length;
	int error;
};

/* Starts a thread that reads what is sent to the socket `theirs`. */
void start_collecting(struct collector *self);
/* Stops it, and returns a stream from which to read the log. */
FILE *finish_collecting(struct collector *self);
