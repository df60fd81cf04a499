/* For an add-on that has a call made elsewhere. Only while this one is in use. */
#pragma once

/* The triggers that have fired in this process. */
unsigned phases_fired(void);
/* Fires these too. */
void phases_follow(unsigned triggers);
