#include "sandboxd/abi/handover.h"

char *handover_encode(struct arena *arena, enum handover_kind kind, const void *bytes, size_t size)
{
	char *string = arena_take(arena, size + 1, 2);

	if (!string)
		return NULL;
	string[0] = (char)kind;
	for (size_t i = 0; i < size; i++) {
		string[1 + 2 * i] = (char)('a' + ((const uint8_t *)bytes)[i] / 16);
		string[2 + 2 * i] = (char)('a' + ((const uint8_t *)bytes)[i] % 16);
	}
	return string;
}

size_t handover_decode(char *string)
{
	size_t size = 0;

	for (const char *pair = string + 1; pair[0] && pair[1]; pair += 2)
		string[size++] = (char)((pair[0] - 'a') * 16 + pair[1] - 'a');
	return size;
}
