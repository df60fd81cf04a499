/* execve and execveat: judged, checked as the kernel would check them, and made an exec of the runtime. */
#pragma once

#include "sandboxd/runtime/call.h"

call_handler handle_exec;
