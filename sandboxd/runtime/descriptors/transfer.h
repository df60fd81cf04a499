/* Calls that copy a descriptor to or from another process. Kept descriptors must look closed to these too. */
#pragma once

#include "sandboxd/runtime/cpu/call_maker.h"

/* sendmsg and sendmmsg, whose SCM_RIGHTS would bring back a copy of the log or of /proc. */
call_maker make_send;

call_maker make_pidfd_getfd;
