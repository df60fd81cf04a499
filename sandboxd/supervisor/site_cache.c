/*
 * The file is a hash table of BUCKETS buckets, with no header. An entry that is cut off or garbled fails its checksum,
 * so supervisors share it without a lock, and a failed write needs no repair.
 */
#include "sandboxd/supervisor/site_cache.h"

#include "base/kernel.h"
#include "base_arch.h"
#include "rewriter/cpu.h"
#include "sandboxd/abi/code_key.h"
#include "sandboxd/records/fingerprint.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define VERSION 1 /* raise it when the parts change, or what counts as a candidate */
#define BUCKETS 256
#define BUCKET_ENTRIES 8
#define LARGEST_CODE (1UL << 30)
#define CHUNK (PACKET_DATA_SIZE / 2)

struct entry {
	struct code_key key;
	uint64_t empty_parts;
	uint64_t checksum;
};

static uint64_t checksum_of(const struct entry *entry)
{
	return fingerprint_bytes(FINGERPRINT_START + VERSION, (const char *)entry, offsetof(struct entry, checksum));
}

/* Reads the file, since a mapping would raise SIGBUS if the caller cut it short. True also if it cannot be read. */
static bool may_have_site(int fd, const struct code_key *key, uint64_t from, uint64_t to, uint8_t *buffer)
{
	for (; from < to; from += CHUNK) {
		uint64_t end = smaller(from + CHUNK, to), first = from - smaller(from, SEARCH_MARGIN);
		size_t size = smaller(end + SEARCH_MARGIN, key->size) - first;

		if (pread(fd, buffer, size, (off_t)(key->offset + first)) != (ssize_t)size ||
		    rewrite_has_candidate(&CPU_REWRITER, buffer, size, from - first, end - first))
			return true;
	}
	return false;
}

static uint64_t find_empty_parts(int fd, const struct code_key *key, uint8_t *buffer)
{
	uint64_t part_size = code_part_size(key->size), empty = 0;

	for (unsigned part = 0; part < CODE_PARTS; part++)
		if (!may_have_site(fd, key, part * part_size, smaller((part + 1) * part_size, key->size), buffer))
			empty |= 1UL << part;
	return empty;
}

static uint64_t look_up_or_add(int fd, const struct code_key *key, uint8_t *buffer)
{
	struct entry bucket[BUCKET_ENTRIES] = {0};
	uint64_t hash = fingerprint_bytes(FINGERPRINT_START, (const char *)key, sizeof *key);
	size_t offset = (hash >> 32) % BUCKETS * sizeof bucket, slot = BUCKET_ENTRIES;

	(void)!pread(supervisor.given.site_cache, bucket, sizeof bucket, (off_t)offset);
	for (size_t i = BUCKET_ENTRIES; i--;) {
		if (bucket[i].checksum != checksum_of(&bucket[i]))
			slot = i;
		else if (memcmp(&bucket[i].key, key, sizeof *key) == 0)
			return bucket[i].empty_parts;
	}

	struct entry entry = {.key = *key, .empty_parts = find_empty_parts(fd, key, buffer)};

	entry.checksum = checksum_of(&entry);
	offset += (slot < BUCKET_ENTRIES ? slot : arc4random_uniform(BUCKET_ENTRIES)) * sizeof entry;
	(void)!pwrite(supervisor.given.site_cache, &entry, sizeof entry, (off_t)offset);
	return entry.empty_parts;
}

static bool is_code_in(const struct stat *file, uint64_t offset, uint64_t size)
{
	return S_ISREG(file->st_mode) && size >= SITE_CACHE_LEAST_CODE && size <= LARGEST_CODE &&
	       offset % SMALLEST_PAGE == 0 && offset <= (uint64_t)file->st_size &&
	       size <= (uint64_t)file->st_size - offset;
}

void serve_empty_parts(struct caller *caller)
{
	int fd = packet_descriptor(&caller->request, LENT_SUBJECT);
	const uint64_t *arguments = caller_header(caller)->arguments;
	struct stat file;

	/* The empty read fails unless the descriptor is open for reading. */
	if (supervisor.given.site_cache < 0 || fstat(fd, &file) < 0 || !is_code_in(&file, arguments[0], arguments[1]) ||
	    !file_has_settled(&file) || pread(fd, caller->output, 0, 0) < 0)
		return;

	const struct code_key key = code_key_of(&file, arguments[0], arguments[1]);

	caller_reply(caller, 0);
	packet_header(&caller->reply)->arguments[0] = look_up_or_add(fd, &key, (uint8_t *)caller->output);
}
