#include "sandboxd/runtime/code/empty_parts.h"

#include "sandboxd/runtime/channel/channel.h"
#include "sandboxd/runtime/descriptors/temporary.h"
#include "sandboxd/runtime/memory/sandbox.h"

static bool is_worth_asking(size_t size)
{
	return sandbox.settings->has_site_cache && size >= SITE_CACHE_LEAST_CODE;
}

void empty_parts_prepare(size_t size)
{
	if (is_worth_asking(size))
		temporaries_begin();
}

uint64_t empty_parts_of(const struct code *code, int fd)
{
	_Alignas(16) char memory[512];
	struct packet packet;

	if (!is_worth_asking(code->size))
		return 0;

	struct packet_header *header = packet_start(&packet, memory, sizeof memory, REQUEST_EMPTY_PARTS);

	header->arguments[0] = code->offset;
	header->arguments[1] = code->size;
	packet_lend(&packet, LENT_SUBJECT, fd);
	return channel_ask(&packet, CHANNEL_IS_OPTIONAL) ? 0 : packet_header(&packet)->arguments[0];
}
