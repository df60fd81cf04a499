/* The program that `./dev bench` runs under each subject, to take one sample of one case. */
#pragma once

#include <stdbool.h>

#define FAKED_PARENT 7654321
#define NOT_APPLICABLE 3 /* the exit status that the driver knows */

struct operation {
	const char *name;
	void (*repeat)(long times);
	bool (*applies)(void); /* does the subject do to the call what the case is about? NULL for always */
};

/* Finds the operation and readies what it needs, or gives NULL. */
const struct operation *prepare_operation(const char *name, char **arguments);

/* Puts this process under a bare kernel mechanism, which passes every call but for a faked getppid. */
void enter_mechanism(const char *name, bool fake, char *operand);
void enter_user_dispatch(bool fake);
