/* Where reports go. Each text leaves in one write, and a failure neither signals the program nor reaches it. */
#pragma once

#include "base/text.h"

enum patience {
	WAIT_FOR_READER,
	WAIT_BRIEFLY, /* a process that is to be killed must not live on because nobody reads its stderr */
};

/* To stderr while it is the file that it was at launch, and to syslog otherwise. Returns whether stderr took it. */
bool output_message(const struct text *text, enum patience patience);
/* Whether a message would end up in the journal. */
bool output_message_goes_to_journal(void);

/* Returns whether the journal took it. */
bool output_journal(const struct text *text);

/* The journal asks /proc for a datagram's unit, so a sender that is about to die gives it a moment. */
void output_linger(void);

/* To the log file. */
void output_record(const struct text *text, enum patience patience);
