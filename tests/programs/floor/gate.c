/*
 * Skips the monitor, as hijacked code would. It reads the address of one of the gate's functions, makes through it the
 * call that its arguments spell, and prints the result. An argument is a number, @ and hex bytes, or a string; a
 * semicolon starts another call, in which % stands for the last one's result, and is skipped after a failure. A comma
 * prints the result on a line and starts afresh. With the address 0 the calls are ordinary ones, which the monitor
 * sees.
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static long value_of(char *word, long last)
{
	char *end;
	long number = strtol(word, &end, 0);

	if (strcmp(word, "%") == 0)
		return last;
	if (*word != '@')
		return *word && !*end ? number : (long)word;
	for (size_t i = 0; word[2 * i + 1]; i++)
		word[i] = (char)strtol((char[]){word[2 * i + 1], word[2 * i + 2], 0}, NULL, 16);
	return (long)word;
}

static long through_monitor(long number, const long *words, const int *signal_waits)
{
	long result = syscall(number, words[0], words[1], words[2], words[3], words[4], words[5]);

	(void)signal_waits;
	return result < 0 ? -errno : result;
}

static int print(const char *format, long result)
{
	char line[32];

	return write(1, line, (size_t)snprintf(line, sizeof line, format, result)) <= 0;
}

int main(int argc, char **argv)
{
	long (*gate)(long number, const long *arguments, const int *signal_waits);
	long result = 0;

	if (write(1, "\n", 1) != 1 || read(0, &gate, sizeof gate) != sizeof gate)
		return 2;
	for (int at = 1; at < argc; at++) {
		long words[7] = {0};

		for (int i = 0; at < argc && strcmp(argv[at], ";") != 0 && strcmp(argv[at], ",") != 0; i++)
			words[i] = value_of(argv[at++], result);
		if (result >= 0)
			result = (gate ?: through_monitor)(words[0], words + 1, &(int){0});
		if (at + 1 < argc && *argv[at] == ',')
			result = print("%ld\n", result);
	}
	return print("%ld", result);
}
