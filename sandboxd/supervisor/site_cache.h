/*
 * The site cache: a file that says, for large code that has been loaded before, which of its parts have no site. The
 * runtime then neither pages those in nor searches them. It still proves each site in the other parts, and a site that
 * it misses is trapped. So no content of the file can change a verdict, or have anything but a site patched.
 *
 * No sandboxed process sees the file or supplies an entry. It learns only of code that it can read itself.
 */
#pragma once

#include "sandboxd/supervisor/caller.h"

/* The first argument of the reply is `empty_parts` of struct code. In any other reply, that argument is 0. */
void serve_empty_parts(struct caller *caller);
