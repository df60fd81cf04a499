/* Asks the kernel what kind of socket a descriptor is. */
#pragma once

#include "base/raw.h"

#include <sys/socket.h>

/* For an option of SOL_SOCKET. False if the descriptor is no socket. */
static inline bool socket_has_option(int socket, int option, int wanted)
{
	int value = 0;
	socklen_t size = sizeof value;

	return RAW(getsockopt, socket, SOL_SOCKET, option, &value, &size) == 0 && value == wanted;
}
