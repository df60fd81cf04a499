/* A task that is another process: a child with its own memory, descriptors, working directory and perhaps root. */
#pragma once

#include "policy/core/task/task.h"
#include "tests/unit/unit.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

struct other_task {
	struct task task;
	int pidfd;
	char root[PATH_MAX];
	int lent[64];
	unsigned lent_count;
};

static int other_read(const struct task *task, void *to, uintptr_t from, size_t size)
{
	struct iovec here = {to, size}, there = {(void *)from, size};

	return process_vm_readv(task->process, &here, 1, &there, 1, 0) == (ssize_t)size ? 0 : -EFAULT;
}

static long other_read_string(const struct task *task, char *to, uintptr_t from, size_t size)
{
	for (size_t length = 0; length < size; length++) {
		if (other_read(task, to + length, from + length, 1) < 0)
			return -EFAULT;
		if (!to[length])
			return (long)length;
	}
	return -ENAMETOOLONG;
}

static int other_write(const struct task *task, uintptr_t to, const void *from, size_t size)
{
	struct iovec here = {(void *)from, size}, there = {(void *)to, size};

	return process_vm_writev(task->process, &here, 1, &there, 1, 0) == (ssize_t)size ? 0 : -EFAULT;
}

static int lend(const struct task *task, int fd)
{
	struct other_task *other = (struct other_task *)task;

	if (fd < 0)
		return -EBADF;
	assert_true(other->lent_count < COUNT(other->lent));
	return other->lent[other->lent_count++] = fd;
}

static int lend_link(const struct task *task, const char *name)
{
	char path[64];

	snprintf(path, sizeof path, "/proc/%d/%s", task->process, name);
	return lend(task, open(path, O_PATH | O_CLOEXEC));
}

static int other_descriptor(const struct task *task, int fd)
{
	if (fd == AT_FDCWD)
		return lend_link(task, "cwd");
	return lend(task, (int)syscall(SYS_pidfd_getfd, ((const struct other_task *)task)->pidfd, fd, 0));
}

static int other_root(const struct task *task)
{
	return lend_link(task, "root");
}

static size_t other_root_name(const struct task *task, const char **name)
{
	*name = ((const struct other_task *)task)->root;
	return strlen(*name);
}

static uint32_t other_user(const struct task *task UNUSED)
{
	return 4242;
}

/* After each call. */
static void other_task_take_back(struct other_task *other)
{
	while (other->lent_count)
		close(other->lent[--other->lent_count]);
}

/* The child runs `prepare`, and then only waits. False if `prepare` failed. */
static bool other_task_start(struct other_task *other, bool (*prepare)(void))
{
	int ready[2];
	bool is_prepared = false;

	assert_int_equal(pipe(ready), 0);

	pid_t child = fork();

	if (child == 0) {
		is_prepared = prepare();
		if (write(ready[1], &is_prepared, sizeof is_prepared) > 0)
			pause();
		_exit(0);
	}
	close(ready[1]);
	assert_int_equal(read(ready[0], &is_prepared, sizeof is_prepared), sizeof is_prepared);
	close(ready[0]);
	*other = (struct other_task){.task = plain_task, .pidfd = (int)syscall(SYS_pidfd_open, child, 0)};
	other->task.process = other->task.thread = child;
	other->task.read = other_read;
	other->task.read_string = other_read_string;
	other->task.write = other_write;
	other->task.descriptor = other_descriptor;
	other->task.root = other_root;
	other->task.root_name = other_root_name;
	other->task.user = other_user;
	return is_prepared;
}

static void other_task_end(struct other_task *other)
{
	kill(other->task.process, SIGKILL);
	waitpid(other->task.process, NULL, 0);
	close(other->pidfd);
}
