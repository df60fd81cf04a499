/* Prints what a function or a call gives, and how many bytes of the vector state then differ from what they should be.
 */
#include "handlers/vectors.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/time.h>

static struct vectors before, expected, after;

static void tick(int signal)
{
	static struct vectors zeros, lost;

	(void)signal;
	with_vectors(&zeros, &lost, plain_turn);
}

static long differences(long (*function)(void), long (*model)(void), long *result)
{
	long count = 0;

	with_vectors(&before, &expected, model);
	*result = with_vectors(&before, &after, function);
	for (size_t i = 0; i < sizeof after.kept_by_calls; i++)
		count += after.kept_by_calls[i] != expected.kept_by_calls[i];
	for (size_t i = 0; function == turn && i < sizeof after.all; i++)
		count += after.all[i] != expected.all[i];
	return count;
}

int main(int argc, char **argv)
{
	int calls = argc > 1 && strcmp(argv[1], "call") == 0;
	long count = 0, result = 0;

	for (size_t i = 0; i < sizeof before.all; i++)
		before.all[i] = (unsigned char)(i * 7 + i / 251);
	(void)signal(SIGALRM, tick);
	setitimer(ITIMER_REAL, &(struct itimerval){{0, 300L * SLOWDOWN}, {0, 300L * SLOWDOWN}}, NULL);
	/* The longest vectors do not fit in a plain signal frame. RISC-V has one length, and refuses. */
	for (int length = 32; length <= 256; length *= 8) {
		prctl(PR_SVE_SET_VL, length);
		for (int i = 0; i < 200; i++)
			count += calls ? differences(ask_parent, nothing, &result)
			               : differences(turn, plain_turn, &result);
	}
	printf("%ld %ld\n", result, count);
	return 0;
}
