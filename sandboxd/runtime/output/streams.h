/*
 * Where reports go. A failure neither signals the program nor reaches it, and a reader that has stopped holds it up
 * for two seconds at most. The functions that return an int return 0 or a negative errno, which is -EAGAIN if the
 * reader had stopped.
 */
#pragma once

#include "base/text.h"

enum patience {
	WAIT_NEVER,
	WAIT_BRIEFLY, /* unless the last wait for this reader was in vain */
};

enum delivery {
	DELIVERED_TO_STDERR,
	DELIVERED_TO_SYSLOG,
	DELIVERED_PAST_STDERR, /* it has stalled, so its reader will find a gap even if syslog took the text */
	DELIVERED_NOWHERE,
};

/* To stderr while it is the file that it was at launch, and to syslog otherwise. */
enum delivery output_message(const struct text *text, enum patience patience);
/* Whether a message would end up in the journal. */
bool output_message_goes_to_journal(void);

int output_journal(const struct text *text, enum patience patience);

/* The journal asks /proc for a datagram's unit, so a sender that is about to die gives it a moment. */
void output_linger(void);

/* To the log file, or to `detox learn`, which is waited for however long it takes. */
int output_record(const struct text *text, enum patience patience);

/* To the copy of stderr that --stats keeps. */
void output_stats(const struct text *text);
