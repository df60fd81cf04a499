/* overreach read FILE | socket | shell | connect PORT: does one thing that no learned job did, and says how it fared.
 */
#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int attempt(const char *deed, const char *object)
{
	if (strcmp(deed, "read") == 0)
		return open(object, O_RDONLY);
	if (strcmp(deed, "socket") == 0)
		return socket(AF_INET6, SOCK_DGRAM, 0);
	if (strcmp(deed, "shell") == 0)
		return execl("/bin/sh", "sh", "-c", "echo done", NULL);

	struct sockaddr_in address = {AF_INET, htons(strtol(object, NULL, 10)), {htonl(INADDR_LOOPBACK)}, {0}};
	int fd = socket(AF_INET, SOCK_STREAM, 0);

	return fd < 0 ? fd : connect(fd, (struct sockaddr *)&address, sizeof address);
}

int main(int argc, char **argv)
{
	puts(attempt(argv[1], argv[argc - 1]) < 0 ? strerrorname_np(errno) : "done");
}
