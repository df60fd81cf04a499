/* Numbers, times, limits and what is known of files. On our CPUs the C library lays these out as the kernel does. */
#include "policy/describe/families.h"
#include "sandboxd/trace_reader/printers.h"

#include <fcntl.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/time.h>
#include <sys/utsname.h>
#include <time.h>

void print_named_value(struct text *text, const struct name *names, uint32_t value)
{
	while (names->name && names->value != value)
		names++;
	if (names->name)
		text_string(text, names->name);
	else
		text_format(text, "%d", (int)value);
}

void print_named_flags(struct text *text, const struct name *names, uint64_t flags)
{
	const char *separator = "";

	for (; names->name; names++) {
		if (flags & names->value) {
			text_format(text, "%s%s", separator, names->name);
			flags &= ~names->value;
			separator = "|";
		}
	}
	if (flags)
		text_format(text, "%s0x%lx", separator, flags);
	else if (!*separator)
		text_char(text, '0');
}

static void print_integer(const struct view *view)
{
	text_format(view->text, "[%d]", *(const int *)view->bytes);
}

static void print_long(const struct view *view)
{
	text_format(view->text, "[%ld]", *(const long *)view->bytes);
}

static void print_pair(const struct view *view)
{
	const int *pair = view->bytes;

	text_format(view->text, "[%d, %d]", pair[0], pair[1]);
}

/* `fraction` is 'n' for a timespec and 'u' for a timeval. */
static void print_time(struct text *text, const long *time, char fraction)
{
	text_format(text, "{tv_sec=%ld, tv_%csec=%ld}", time[0], fraction, time[1]);
}

static void print_period(struct text *text, const long *times, char fraction)
{
	text_string(text, "{it_interval=");
	print_time(text, times, fraction);
	text_string(text, ", it_value=");
	print_time(text, times + 2, fraction);
	text_char(text, '}');
}

static void print_timespec(const struct view *view)
{
	print_time(view->text, view->bytes, 'n');
}

static void print_timeval(const struct view *view)
{
	print_time(view->text, view->bytes, 'u');
}

static void print_timer(const struct view *view)
{
	print_period(view->text, view->bytes, 'n');
}

static void print_interval(const struct view *view)
{
	print_period(view->text, view->bytes, 'u');
}

static void print_bound(struct text *text, const char *opening, rlim_t bound)
{
	if (bound == RLIM_INFINITY)
		text_format(text, "%sRLIM64_INFINITY", opening);
	else if (bound > 1024 && bound % 1024 == 0)
		text_format(text, "%s%lu*1024", opening, bound / 1024);
	else
		text_format(text, "%s%lu", opening, bound);
}

static void print_limit(const struct view *view)
{
	const struct rlimit *limit = view->bytes;

	print_bound(view->text, "{rlim_cur=", limit->rlim_cur);
	print_bound(view->text, ", rlim_max=", limit->rlim_max);
	text_char(view->text, '}');
}

static void print_file_mode(struct text *text, const char *opening, unsigned mode)
{
	static const struct name types[] = {NAME(S_IFREG), NAME(S_IFDIR), NAME(S_IFLNK),  NAME(S_IFCHR),
	                                    NAME(S_IFBLK), NAME(S_IFIFO), NAME(S_IFSOCK), {0}};
	static const struct name bits[] = {NAME(S_ISUID), NAME(S_ISGID), NAME(S_ISVTX), {0}};

	text_string(text, opening);
	if (mode & S_IFMT) {
		print_named_value(text, types, mode & S_IFMT);
		text_char(text, '|');
	}
	if (mode & 07000) {
		print_named_flags(text, bits, mode & 07000);
		text_char(text, '|');
	}
	text_format(text, "0%02o", mode & 0777);
}

static void print_stat(const struct view *view)
{
	const struct stat *status = view->bytes;
	unsigned kind = major(status->st_rdev), unit = minor(status->st_rdev);

	print_file_mode(view->text, "{st_mode=", status->st_mode);
	if (S_ISCHR(status->st_mode) || S_ISBLK(status->st_mode))
		text_format(view->text, ", st_rdev=makedev(%s%x, %s%x), ...}", kind ? "0x" : "", kind, unit ? "0x" : "",
		            unit);
	else
		text_format(view->text, ", st_size=%ld, ...}", status->st_size);
}

static void print_statx(const struct view *view)
{
	const struct statx *status = view->bytes;

	text_string(view->text, "{stx_mask=");
	family_print(view->text, FAMILY_STATX, status->stx_mask);
	print_file_mode(view->text, ", stx_mode=", status->stx_mode);
	text_format(view->text, ", stx_size=%lu, ...}", (uint64_t)status->stx_size);
}

static void print_system(const struct view *view)
{
	const struct utsname *names = view->bytes;

	text_string(view->text, "{sysname=");
	print_bytes(view->text, names->sysname, strnlen(names->sysname, sizeof names->sysname), false);
	text_string(view->text, ", nodename=");
	print_bytes(view->text, names->nodename, strnlen(names->nodename, sizeof names->nodename), false);
	text_string(view->text, ", ...}");
}

static void print_open_how(const struct view *view)
{
	open_how_print(view->text, view->bytes);
}

/* The first version of struct clone_args. */
struct clone_fields {
	uint64_t flags, pidfd, child_tid, parent_tid, exit_signal, stack, stack_size, tls;
};

static void print_clone(const struct view *view)
{
	const struct clone_fields *fields = view->bytes;

	text_string(view->text, "{flags=");
	family_print(view->text, FAMILY_CLONE, (int64_t)fields->flags);
	text_string(view->text, ", exit_signal=");
	print_signal(view->text, (int)fields->exit_signal);
	text_string(view->text, ", stack=");
	print_pointer(view->text, fields->stack);
	text_format(view->text, ", stack_size=%s%lx, ...}", fields->stack_size ? "0x" : "", fields->stack_size);
}

const struct layout layout_integer = LAYOUT_OF(int, print_integer);
const struct layout layout_long = LAYOUT_OF(long, print_long);
const struct layout layout_pair = LAYOUT_OF(int[2], print_pair);
const struct layout layout_timespec = LAYOUT_OF(struct timespec, print_timespec);
const struct layout layout_timeval = LAYOUT_OF(struct timeval, print_timeval);
const struct layout layout_timer = LAYOUT_OF(struct itimerspec, print_timer);
const struct layout layout_interval = LAYOUT_OF(struct itimerval, print_interval);
const struct layout layout_limit = LAYOUT_OF(struct rlimit, print_limit);
const struct layout layout_stat = LAYOUT_OF(struct stat, print_stat);
const struct layout layout_statx = LAYOUT_OF(struct statx, print_statx);
const struct layout layout_system = LAYOUT_OF(struct utsname, print_system);
const struct layout layout_open_how = LAYOUT_OF(struct open_how, print_open_how);
const struct layout layout_clone = LAYOUT_OF(struct clone_fields, print_clone);
