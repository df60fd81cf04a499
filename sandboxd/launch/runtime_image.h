/*
 * Makes this sandbox's runtime: an ET_EXEC file at a random address, with the settings, the filter and the policy, in
 * a sealed memfd. Seccomp filters last through exec and name the gate's address, so that must stay the same.
 */
#pragma once

#include "sandboxd/abi/settings.h"

struct runtime_image {
	uintptr_t base;
	struct gate gate;
};

/* Chooses the address. */
struct runtime_image runtime_image_place(void);

/* Returns the memfd, which stays open through exec. `settings` points to the filter and the policy in our memory. */
int runtime_image_write(const struct runtime_image *image, const struct settings *settings, size_t policy_size);
