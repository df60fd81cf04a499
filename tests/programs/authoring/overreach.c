/* overreach shadow|socket: does one thing that no learned job did. */
#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>

int main(int argc, char **argv)
{
	if (argc > 1 && strcmp(argv[1], "shadow") == 0)
		return open("/etc/shadow", O_RDONLY) < 0;
	return socket(AF_INET6, SOCK_DGRAM, 0) < 0;
}
