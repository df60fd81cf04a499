/*
 * Tells a random word from a fixed one, whatever its letters are: a fixed word has to come from somewhere. It stands in
 * the command line or the environment, in a program, or in a file that the run reads and does not write.
 */
#include "policy/tools/authoring/draft_steps.h"

#include <ctype.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define SHORTEST_PREFIX 3
#define TEXT_LIMIT 256

/* A prefix counts only where a template such as fooXXXXXX, foo%s or foo$RANDOM could go on after it. */
static size_t longest_in(const char *text, size_t size, const char *word, size_t length, size_t best)
{
	const char *end = text + size;

	for (const char *at = text; best < length && (at = memmem(at, end - at, word, SHORTEST_PREFIX)); at++) {
		size_t common = 0;

		while (common < length && at + common < end && at[common] == word[common])
			common++;
		if (common == length || at + common == end || at[common] == 'X' || !isalnum((uint8_t)at[common]))
			best = common == length || at == text || !isalnum((uint8_t)at[-1]) ? larger(best, common)
			                                                                   : best;
	}
	return best;
}

static size_t longest_in_file(const char *path, const char *word, size_t length, size_t best)
{
	struct stat status;
	int fd = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)
	                                                             : -1;
	void *text = fd < 0 ? MAP_FAILED : mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);

	if (fd >= 0)
		close(fd);
	if (text == MAP_FAILED)
		return best;
	best = longest_in(text, status.st_size, word, length, best);
	munmap(text, status.st_size);
	return best;
}

static size_t longest_in_list(char *const *strings, const char *word, size_t length, size_t best)
{
	for (; strings && *strings; strings++)
		best = longest_in(*strings, strlen(*strings), word, length, best);
	return best;
}

size_t fixed_length(struct draft *draft, const char *word, size_t length)
{
	size_t best = longest_in_list(environ, word, length, longest_in_list(draft->argv, word, length, 0));

	for (uint32_t i = 0; i < smaller(draft->texts.count, TEXT_LIMIT) && best < length; i++) {
		const char *path = ((const char **)draft->texts.items)[i];
		size_t found = use_of(draft, path) & ACCESS_WRITE ? 0 : longest_in_file(path, word, length, 0);

		/* Any three letters stand somewhere in a large file. */
		best = found == length || found > SHORTEST_PREFIX + 1 ? larger(best, found) : best;
	}
	return best;
}
