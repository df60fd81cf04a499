/* Puts into a request to the supervisor all that it needs to read a call and resolve its paths by itself. */
#pragma once

#include "sandboxd/abi/packets.h"

/* `scratch` is overwritten. Returns whether the working directory must be lent too. */
bool evidence_add(struct packet *packet, const struct request *request, struct request *scratch);
