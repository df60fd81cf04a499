/* For the dispatcher and the lanes' assembly. */
#pragma once

#define COMMAND_COUNT 512 /* a command of fcntl or futex from here up always takes the slow lane */
