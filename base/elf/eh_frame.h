/*
 * Finds and parses the entries of .eh_frame: a frame description entry (FDE) for each function, and the common
 * information entries (CIE) that they share.
 */
#pragma once

#include "base/elf/elf_file.h"

struct frame_common {
	uint64_t address; /* of the CIE; 0 if none has been parsed */
	uint64_t code_alignment, data_alignment;
	uint64_t return_column;
	uint8_t pointer_encoding;
	bool has_augmentation_data;
	bool is_signal_frame;
	struct cursor instructions;
};

struct frame_description {
	uint64_t start, end;
	struct cursor instructions;
};

struct eh_frame {
	struct cursor entries;
	struct cursor index; /* the sorted table of .eh_frame_hdr */
	uint64_t index_base;
	size_t index_count;         /* 0 if the entries must be searched in order */
	struct frame_common common; /* the CIE of the description that was parsed last */
};

/* False if the file has no such table. */
bool eh_frame_open(struct eh_frame *table, const struct elf_file *file);

/* The next description in `rest`, which begins as a copy of table->entries. */
bool eh_frame_next(struct eh_frame *table, struct cursor *rest, struct frame_description *description);

/*
 * These use the sorted index. They give the number of functions that start at or before an address, and the start and
 * the description of the function at a position.
 */
size_t eh_frame_rank(const struct eh_frame *table, uint64_t address);
uint64_t eh_frame_start(const struct eh_frame *table, size_t position);
bool eh_frame_at(struct eh_frame *table, size_t position, struct frame_description *description);

/* The description that covers an address. */
bool eh_frame_find(struct eh_frame *table, uint64_t address, struct frame_description *description);

/*
 * The address of the first instruction that the description covers; it must be the one parsed last. A signal frame's
 * description starts a byte early, for unwinders that look up the byte before a return address.
 */
static inline uint64_t eh_frame_entry(const struct eh_frame *table, const struct frame_description *description)
{
	return description->start + table->common.is_signal_frame;
}

/* Reads a pointer in one of the DW_EH_PE encodings. */
uint64_t eh_frame_pointer(struct cursor *cursor, uint8_t encoding);
