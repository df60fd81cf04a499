/*
 * The kernel walks six components by way of "thread-self", three by way of the thread's number, and none from a
 * descriptor of the link itself. That link stands for a descriptor's number, whichever file has the number now.
 */
#include "sandboxd/runtime/task/short_links.h"

#include "base/raw.h"
#include "sandboxd/runtime/descriptors/kept.h"
#include "sandboxd/runtime/task/roots.h"
#include "sandboxd/runtime/task/task.h"
#include "sandboxd/runtime/threads/thread.h"

/* A short-lived program names only a few files, and would not win back the calls that these two take. */
#define NAMINGS_BEFORE_NUMBER 8
#define NAMINGS_BEFORE_KEEPING 3 /* of one descriptor in a row */

/* Only a task that is alone may replace the kept link, since another might be about to read it for another number. */
static void keep_link(struct proc_entry *entry, const struct proc_link *link, int fd)
{
	entry->repeats = entry->last_named == fd ? entry->repeats + 1 : 1;
	entry->last_named = fd;
	if (entry->repeats != NAMINGS_BEFORE_KEEPING || !task_is_alone())
		return;

	CLEANUP(raw_close) int opened = open_pin(&runtime_task, link->directory, link->name, O_NOFOLLOW, 0);

	descriptors_keep_link(opened);
	entry->has_link = true;
	entry->linked = fd;
}

/* A process that has moved may have exchanged its /proc for another namespace's, and is marked before that happens. */
void shorten_link(struct proc_link *link, int fd)
{
	struct thread *thread = thread_self();
	struct proc_entry *entry = &thread->proc_entry;

	if (entry->namings < NAMINGS_BEFORE_NUMBER && ++entry->namings == NAMINGS_BEFORE_NUMBER)
		entry->number = thread_number(&runtime_task, link->directory, "thread-self");
	if (entry->number <= 0 || __atomic_load_n(&thread->descriptors->has_moved, __ATOMIC_SEQ_CST))
		return;

	int kept = entry->has_link && entry->linked == fd ? descriptor(DESCRIPTOR_LINK) : -1;

	if (kept >= 0) {
		entry->repeats = 0;
		link->directory = kept;
		link->name = "";
		return;
	}

	struct text text = TEXT_OVER(link->absolute);

	text_string(&text, "/proc/");
	text_decimal(&text, entry->number);
	text_string(&text, "/fd/");
	text_decimal(&text, fd);
	keep_link(entry, link, fd);
}
