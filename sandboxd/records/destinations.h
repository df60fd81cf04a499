/* How the runtime and the supervisor both treat the readers of records and messages. */
#pragma once

#define READER_WAIT_SECONDS 2 /* for a reader that has stalled */
#define SYSLOG_WARNING "<12>" /* user.warning */
#define SYSLOG_LIMIT 8192
