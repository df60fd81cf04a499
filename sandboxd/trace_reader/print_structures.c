/*
 * The printers of numbers, times, limits and file status. On our CPUs the C library lays these structures out as the
 * kernel does.
 */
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

static void print_integer(const struct pointee *pointee)
{
	text_format(pointee->text, "[%d]", *(const int *)pointee->bytes);
}

static void print_long(const struct pointee *pointee)
{
	text_format(pointee->text, "[%ld]", *(const long *)pointee->bytes);
}

static void print_pair(const struct pointee *pointee)
{
	const int *pair = pointee->bytes;

	text_format(pointee->text, "[%d, %d]", pair[0], pair[1]);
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

static void print_timespec(const struct pointee *pointee)
{
	print_time(pointee->text, pointee->bytes, 'n');
}

static void print_timeval(const struct pointee *pointee)
{
	print_time(pointee->text, pointee->bytes, 'u');
}

static void print_timer(const struct pointee *pointee)
{
	print_period(pointee->text, pointee->bytes, 'n');
}

static void print_interval(const struct pointee *pointee)
{
	print_period(pointee->text, pointee->bytes, 'u');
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

static void print_limit(const struct pointee *pointee)
{
	const struct rlimit *limit = pointee->bytes;

	print_bound(pointee->text, "{rlim_cur=", limit->rlim_cur);
	print_bound(pointee->text, ", rlim_max=", limit->rlim_max);
	text_char(pointee->text, '}');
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

static void print_stat(const struct pointee *pointee)
{
	const struct stat *status = pointee->bytes;
	unsigned kind = major(status->st_rdev), unit = minor(status->st_rdev);

	print_file_mode(pointee->text, "{st_mode=", status->st_mode);
	if (S_ISCHR(status->st_mode) || S_ISBLK(status->st_mode))
		text_format(pointee->text, ", st_rdev=makedev(%s%x, %s%x), ...}", kind ? "0x" : "", kind,
		            unit ? "0x" : "", unit);
	else
		text_format(pointee->text, ", st_size=%ld, ...}", status->st_size);
}

static void print_statx(const struct pointee *pointee)
{
	const struct statx *status = pointee->bytes;

	text_string(pointee->text, "{stx_mask=");
	family_print(pointee->text, FAMILY_STATX, status->stx_mask);
	print_file_mode(pointee->text, ", stx_mode=", status->stx_mode);
	text_format(pointee->text, ", stx_size=%lu, ...}", (uint64_t)status->stx_size);
}

static void print_system(const struct pointee *pointee)
{
	const struct utsname *names = pointee->bytes;

	text_string(pointee->text, "{sysname=");
	print_bytes(pointee->text, names->sysname, strnlen(names->sysname, sizeof names->sysname), false);
	text_string(pointee->text, ", nodename=");
	print_bytes(pointee->text, names->nodename, strnlen(names->nodename, sizeof names->nodename), false);
	text_string(pointee->text, ", ...}");
}

static void print_open_how(const struct pointee *pointee)
{
	open_how_print(pointee->text, pointee->bytes);
}

/* The first version of struct clone_args. */
struct clone_fields {
	uint64_t flags, pidfd, child_tid, parent_tid, exit_signal, stack, stack_size, tls;
};

static void print_clone(const struct pointee *pointee)
{
	const struct clone_fields *fields = pointee->bytes;

	text_string(pointee->text, "{flags=");
	family_print(pointee->text, FAMILY_CLONE, (int64_t)fields->flags);
	text_string(pointee->text, ", exit_signal=");
	print_signal(pointee->text, (int)fields->exit_signal);
	text_string(pointee->text, ", stack=");
	print_pointer(pointee->text, fields->stack);
	text_format(pointee->text, ", stack_size=%s%lx, ...}", fields->stack_size ? "0x" : "", fields->stack_size);
}

const struct printer printer_integer = PRINTER_OF(int, print_integer);
const struct printer printer_long = PRINTER_OF(long, print_long);
const struct printer printer_pair = PRINTER_OF(int[2], print_pair);
const struct printer printer_timespec = PRINTER_OF(struct timespec, print_timespec);
const struct printer printer_timeval = PRINTER_OF(struct timeval, print_timeval);
const struct printer printer_timer = PRINTER_OF(struct itimerspec, print_timer);
const struct printer printer_interval = PRINTER_OF(struct itimerval, print_interval);
const struct printer printer_limit = PRINTER_OF(struct rlimit, print_limit);
const struct printer printer_stat = PRINTER_OF(struct stat, print_stat);
const struct printer printer_statx = PRINTER_OF(struct statx, print_statx);
const struct printer printer_system = PRINTER_OF(struct utsname, print_system);
const struct printer printer_open_how = PRINTER_OF(struct open_how, print_open_how);
const struct printer printer_clone = PRINTER_OF(struct clone_fields, print_clone);
