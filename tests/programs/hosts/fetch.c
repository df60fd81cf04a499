/* For each NAME:PORT, prints what the first address that takes a connection sends, or why there is none. */
#include <errno.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void fetch(const char *name, int port)
{
	struct addrinfo *all;
	char greeting[64] = "";
	/* With no service, as node asks. */
	int error = getaddrinfo(name, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &all);

	if (error) {
		puts(error == EAI_NONAME ? "no such name" : error == EAI_AGAIN ? "try again" : gai_strerror(error));
		return;
	}
	for (const struct addrinfo *one = all; one && !*greeting; one = one->ai_next) {
		int fd = socket(one->ai_family, SOCK_STREAM, 0);

		((struct sockaddr_in *)one->ai_addr)->sin_port = htons(port);
		if (connect(fd, one->ai_addr, one->ai_addrlen) < 0 || read(fd, greeting, sizeof greeting - 1) < 0)
			error = errno;
		close(fd);
	}
	puts(*greeting ? greeting : error == EACCES ? "refused" : strerror(error));
	freeaddrinfo(all);
}

int main(int count, char **words)
{
	for (int i = 1; i < count; i++) {
		char *colon = strrchr(words[i], ':');

		*colon = '\0';
		fetch(words[i], atoi(colon + 1));
	}
	return 0;
}
