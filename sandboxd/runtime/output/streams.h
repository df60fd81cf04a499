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

enum delivery {
	DELIVERED_TO_STDERR,
	DELIVERED_TO_SYSLOG,
	DELIVERED_PAST_STDERR, /* stderr has stalled, so its reader will find a gap even if syslog took the text */
	DELIVERED_NOWHERE,
};

/* To stderr while it is the file that it was at launch, and to syslog otherwise. */
enum delivery output_message(const struct text *text, enum patience patience);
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
