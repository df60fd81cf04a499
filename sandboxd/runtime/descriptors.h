/* The descriptors that the runtime keeps. To the program they look closed. */
#pragma once

#include "sandboxd/launch/settings.h"

/* Its present number, or -1 if there is none. It moves if the program wants that number, so do not keep it. */
int descriptor(enum descriptor which);
bool descriptor_is_ours(int fd);
