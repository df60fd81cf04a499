/* detox scan: lists a file's system call sites, as the runtime would find and patch them. */
#include "base/elf/symbols.h"
#include "policy/tools/authoring/program_file.h"
#include "sandboxd/cli/command.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static const struct {
	const char *patch;
	const char *reason;
} routes[] = {
        [ROUTE_UNPROVEN] = {"trap", "not proven to be code"},
        [ROUTE_NO_ROOM] = {"trap", "no room for a jump"},
        [ROUTE_RESTORER] = {"trap", "signal restorer"},
        [ROUTE_TEXT_RELOCATIONS] = {"trap", "text relocations"},
        [ROUTE_OUT_OF_REACH] = {"trap", "no island in reach"},
        [ROUTE_NO_STACK] = {"trap", "the thread's stack may be gone"},
        [ROUTE_JUMP] = {"jump", NULL},
        [ROUTE_HOP] = {"hop", NULL},
        [ROUTE_PARTIAL] = {"partial", "another way to it traps"},
};

struct scan {
	struct elf_file file;
	bool json;
	size_t found, patched;
};

/*
 * Symbol names come from the file, so they are untrusted. In JSON a byte outside ASCII is written as the code point of
 * the same number.
 */
static void print_escaped(const uint8_t *bytes, size_t length, bool json)
{
	for (size_t i = 0; i < length; i++) {
		if (bytes[i] < ' ' || bytes[i] > '~')
			printf(json ? "\\u%04x" : "\\x%02x", bytes[i]);
		else
			printf("%s%c", bytes[i] == '\\' || (json && bytes[i] == '"') ? "\\" : "", bytes[i]);
	}
}

static void print_site_as_json(const struct scan *scan, uint64_t address, enum site_route route)
{
	struct symbol symbol;

	printf("%s\n  {\"address\": \"0x%" PRIx64 "\", \"patch\": \"%s\"", scan->found ? "," : "", address,
	       routes[route].patch);
	if (routes[route].reason)
		printf(", \"reason\": \"%s\"", routes[route].reason);
	if (symbol_at(&scan->file, address, &symbol)) {
		printf(", \"function\": \"");
		print_escaped(symbol.name.at, symbol.name.left, true);
		printf("\", \"offset\": %" PRIu64, address - symbol.start);
	}
	putchar('}');
}

static void print_site(const struct scan *scan, uint64_t address, enum site_route route)
{
	struct symbol symbol;

	printf("0x%-8" PRIx64 " %-7s ", address, routes[route].patch);
	if (symbol_at(&scan->file, address, &symbol)) {
		print_escaped(symbol.name.at, symbol.name.left, false);
		printf("+0x%" PRIx64, address - symbol.start);
	} else {
		putchar('?');
	}
	if (routes[route].reason)
		printf("  (%s)", routes[route].reason);
	putchar('\n');
}

static void list_site(void *context, uint64_t address, enum site_route route)
{
	struct scan *scan = context;

	(scan->json ? print_site_as_json : print_site)(scan, address, route);
	scan->found++;
	scan->patched += route >= ROUTE_JUMP;
}

static const char *scan_file(const char *path, bool json)
{
	struct scan scan = {.json = json};
	const char *fault = program_file_open(&scan.file, path);

	if (fault)
		return fault;
	if (json)
		printf("{\"sites\": [");
	if (!program_file_visit_sites(&scan.file, list_site, &scan))
		return strerror(ENOMEM);
	if (json)
		printf("\n], \"found\": %zu, \"patched\": %zu}\n", scan.found, scan.patched);
	return fflush(stdout) != 0 || ferror(stdout) ? "cannot write the list" : NULL;
}

static int scan_command(int argc, char **argv)
{
	const char *path = NULL;
	bool json = false, options_ended = false;

	for (int i = 1; i < argc; i++) {
		if (options_ended || argv[i][0] != '-') {
			if (path)
				return command_misused("scan", "one file at a time");
			path = argv[i];
		} else if (strcmp(argv[i], "--json") == 0) {
			json = true;
		} else if (strcmp(argv[i], "--") == 0) {
			options_ended = true;
		} else {
			return command_misused("scan", "unknown option %s", argv[i]);
		}
	}
	if (!path)
		return command_misused("scan", "no file is named");

	const char *fault = scan_file(path, json);

	if (fault)
		fprintf(stderr, "detox scan: %s: %s\n", path, fault);
	return fault ? EXIT_FINDINGS : 0;
}

COMMAND("scan", "[--json] BINARY", "List the system call sites of a program or library, and how each is patched.",
        scan_command);
