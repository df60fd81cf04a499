#include "sandboxd/runtime/report/kinds.h"

#include "policy/core/eval/pattern.h"
#include "sandboxd/records/fingerprint.h"
#include "sandboxd/runtime/channel/channel.h"
#include "sandboxd/runtime/memory/sandbox.h"

static SPARSE struct fingerprints seen;

uint64_t kind_of_refusal(const struct record *record)
{
	const struct request *request = record->request;
	const struct path *path = request->paths;
	uint64_t hash = fingerprint_mix(FINGERPRINT_START, call_spelling(record->call->id)->operation);
	struct text rules = record->piece;

	hash = fingerprint_mix(hash, record->verdict.rule);
	if (request->path_count && path->state != PATH_NAMED &&
	    path->access & (ACCESS_READ | ACCESS_WRITE | ACCESS_LOOKUP) && !(path->access & ACCESS_EXEC)) {
		struct bytes directory = parent_directory((struct bytes){path->resolved, path->length});

		return fingerprint_bytes(fingerprint_mix(hash, path->access), directory.start, directory.length);
	}
	record_print_suggestion(&rules, record);
	return fingerprint_bytes(hash, rules.bytes, rules.length);
}

static bool run_has_seen(uint64_t kind)
{
	_Alignas(16) char memory[SMALL_PACKET_SIZE];
	struct packet packet;

	packet_start(&packet, memory, sizeof memory, REQUEST_KIND)->arguments[0] = kind;
	return channel_ask(&packet, 0) == 0 && channel_result(&packet) == true;
}

bool kind_is_new(uint64_t kind)
{
	return !fingerprint_was_seen(&seen, kind | 1) && !(sandbox.settings->is_supervised && run_has_seen(kind));
}
