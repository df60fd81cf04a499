/*
 * --rewrite zpoline (Yasukata et al., 2023): a site becomes `call *%rax`, which lands at the call's number in a sled at
 * page zero and slides to the dispatcher. It needs no room at the site, but overwrites the first word of the red zone.
 */
#pragma once

#include "runtime_arch.h"

/* If a signal found the thread on the sled, takes it back to its site. */
bool zpoline_back_to_site(struct registers *registers);
