/* Where reports go. Each text leaves in one write, and a failure neither signals the program nor reaches it. */
#pragma once

#include "base/text.h"

enum patience {
	WAIT_FOR_READER,
	WAIT_BRIEFLY, /* a process that is to be killed must not live on because nobody reads its stderr */
};

/* To stderr while it is the file that it was at launch, and to syslog otherwise. */
void output_message(const struct text *text, enum patience patience);

/* To the log file. */
void output_record(const struct text *text, enum patience patience);
