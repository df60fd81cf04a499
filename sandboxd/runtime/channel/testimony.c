#include "sandboxd/runtime/channel/testimony.h"

#include "sandboxd/runtime/memory/sandbox.h"
#include "sandboxd/runtime/threads/cache.h"

#include <string.h>

struct testimony *testimony(void)
{
	return sandbox.settings->is_supervised ? thread_cache(THREAD_CACHE_TESTIMONY, sizeof(struct testimony)) : NULL;
}

void testimony_note(unsigned question, uint32_t subject, struct turn answer)
{
	struct testimony *said = testimony();
	uint64_t key = answer_key(question, subject);

	for (unsigned i = 0; said && i < said->count; i++)
		if (said->answers[i].key == key)
			return;
	if (said && said->count < TESTIMONY_LIMIT) {
		said->answers[said->count].key = key;
		said->answers[said->count++].answer = answer;
	}
}

void testimony_add(struct packet *packet, bool has_judged)
{
	const struct testimony *said = has_judged ? testimony() : NULL;

	packet_add(packet, PART_PROGRAM, 0, sandbox.program, strlen(sandbox.program) + 1);
	for (unsigned i = 0; said && i < said->count; i++)
		packet_add(packet, PART_ANSWER, said->answers[i].key, &said->answers[i].answer, sizeof(struct turn));
}
