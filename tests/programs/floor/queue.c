/* Makes a message queue, and exits with the error. */
#include <errno.h>
#include <fcntl.h>
#include <mqueue.h>
#include <stddef.h>

int main(void)
{
	return mq_open("/queue", O_RDWR | O_CREAT, 0600, NULL) < 0 ? errno : 0;
}
