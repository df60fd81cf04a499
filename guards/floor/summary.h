/*
 * The summary of `check --floor`: in plain words, what hostile native code could do on this host, and which rules do
 * not bind it. In doubt a line says that the code could do more, never less.
 */
#pragma once

#include "guards/floor/marks.h"

#define SUMMARY_LIMIT 14

struct summary {
	size_t count;
	struct summary_line {
		const char *key;   /* in JSON */
		const char *label; /* in text */
		bool is_ability;   /* the line goes on from "hostile native code could" */
		char *text;        /* empty if there is nothing to say */
	} lines[SUMMARY_LIMIT];
};

struct summary_source {
	struct floor *floor;
	const struct landlock *landlock;
	const struct mark *marks, *under_full;
	bool is_whole; /* no list is cut short */
};

/* False if there is no memory. */
bool floor_summarize(const struct summary_source *source, struct summary *summary);
void summary_free(struct summary *summary);
