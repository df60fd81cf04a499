/*
 * Writes to stderr, syslog, the journal and the log. A failure raises no signal in the program and changes no result of
 * its calls. A reader that has stalled holds the program up for two seconds at most. The functions that return an int
 * return 0 or a negative errno, which is -EAGAIN if the reader has stalled.
 */
#pragma once

#include "base/text.h"

enum patience {
	WAIT_NEVER,
	WAIT_BRIEFLY, /* unless the last wait for this reader timed out */
};

/* -EBADF unless stderr is still the file that it was at launch. */
int output_stderr(const struct text *text, enum patience patience);
/* For what stderr did not take. Not under the full floor, where only the supervisor can reach syslog. */
int output_syslog(const struct text *text);
/* Whether a message would end up in the journal. */
bool output_message_goes_to_journal(void);

int output_journal(const struct text *text, enum patience patience);

/*
 * Sleeps for a moment before the process dies, since the journal looks up a datagram's unit in the sender's /proc
 * entry.
 */
void output_linger(void);

/* To the log file, or to `detox learn`, which is waited for however long it takes. */
int output_record(const struct text *text, enum patience patience);

/* To the copy of stderr that --stats keeps. */
void output_stats(const struct text *text);
