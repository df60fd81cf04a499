/*
 * Any .pol text gets errors or an image, and converting it changes nothing.
 *
 * Seeds: tests/policy/samples/?*.pol policy/includes/?*.pol
 * Longest input: 4096
 */
#include "tests/fuzz/policy.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	try_policy("input.pol", data, size);
	return 0;
}
