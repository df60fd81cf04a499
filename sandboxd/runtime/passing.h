/* Calls that copy a descriptor named somewhere other than in their arguments. Ours must look closed there too. */
#pragma once

#include "sandboxd/runtime/call.h"

/* sendmsg and sendmmsg, whose SCM_RIGHTS would bring back a copy of the log or of /proc. */
call_handler handle_send;

call_handler handle_pidfd_getfd;
