/* The lists by which ioctl.c tells the requests that change a file. The full floor's filter makes the same tests. */
#pragma once

#include "base/common.h"

#include <asm/ioctl.h>

/* A request's type byte and number, which do not vary with the size of its argument. */
#define IOCTL_KIND_MASK 0xffff

/* A request is in the list if its bits in `mask` equal one of the kinds. */
struct ioctl_kinds {
	const uint16_t *kinds;
	size_t count;
	uint16_t mask;
};

struct ioctl_kinds ioctl_file_system_types(void);
struct ioctl_kinds ioctl_harmless(void);
struct ioctl_kinds ioctl_misdeclared(void);

bool ioctl_changes_file(uint32_t request);
