/* Finds the sandbox's own memory, as a curious program could. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct mapping {
	char *start, *end;
	char protection[5];
	bool is_runtime, is_anonymous;
};

static inline size_t read_mappings(struct mapping *mappings, size_t limit)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	char line[4400];
	size_t count = 0;

	while (count < limit && fgets(line, sizeof line, maps)) {
		struct mapping *mapping = &mappings[count++];
		char *rest;

		mapping->start = (char *)strtoul(line, &rest, 16);
		mapping->end = (char *)strtoul(rest + 1, &rest, 16);
		snprintf(mapping->protection, sizeof mapping->protection, "%.4s", rest + 1);
		mapping->is_runtime = strstr(line, "/memfd:detox");
		mapping->is_anonymous = !strpbrk(line, "/[");
	}
	fclose(maps);
	return count;
}

/* "island", or a part of the runtime's image: "policy", "text", "gate" or "data". */
static inline struct mapping find_mapping(const char *what)
{
	static const char *const protections[][2] = {
	        {"island", "--xp"}, {"policy", "r--p"}, {"text", "r-xp"}, {"gate", "--xp"}, {"data", "rw-p"},
	};
	static struct mapping mappings[256];
	size_t count = read_mappings(mappings, 256);

	for (size_t kind = 0; kind < 5; kind++)
		for (size_t i = 0; i < count && strcmp(what, protections[kind][0]) == 0; i++)
			if ((kind ? mappings[i].is_runtime : mappings[i].is_anonymous && mappings[i].start) &&
			    strcmp(mappings[i].protection, protections[kind][1]) == 0)
				return mappings[i];
	fprintf(stderr, "no %s is mapped\n", what);
	exit(2);
}
