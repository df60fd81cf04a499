/* messages PORT...: one sendmmsg with a datagram for each port of 127.0.0.1. Prints the result and each length. */
#include <arpa/inet.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

enum {
	LIMIT = 8
};

int main(int argc, char **argv)
{
	struct sockaddr_in addresses[LIMIT];
	struct mmsghdr messages[LIMIT];
	struct iovec part = {"hello", 5};
	int count = argc - 1;

	if (count > LIMIT)
		return 2;
	for (int i = 0; i < count; i++) {
		addresses[i] = (struct sockaddr_in){.sin_family = AF_INET,
		                                    .sin_port = htons(atoi(argv[i + 1])),
		                                    .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
		messages[i] = (struct mmsghdr){.msg_hdr = {.msg_name = &addresses[i],
		                                           .msg_namelen = sizeof *addresses,
		                                           .msg_iov = &part,
		                                           .msg_iovlen = 1}};
	}
	int sent = sendmmsg(socket(AF_INET, SOCK_DGRAM, 0), messages, count, 0);
	if (sent < 0)
		printf("%s", strerrorname_np(errno));
	else
		printf("%d:", sent);
	for (int i = 0; i < sent; i++)
		printf(" %u", messages[i].msg_len);
	return 0;
}
