/* Functions to hook. */
#include <setjmp.h>
#include <unistd.h>

long weigh(long a, long b, long c, long d, long e, long f, long g)
{
	return a + 10 * b + 100 * c + 1000 * d + 10000 * e + 100000 * f + 1000000 * g;
}

double scale(long factor, double value)
{
	return (double)factor * value;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
long depth(long n)
{
	long (*volatile self)(long) = depth;

	return n ? self(n - 1) : 0;
}

long parent(void)
{
	return getppid() + 1000;
}

long escape(jmp_buf *to)
{
	if (to)
		longjmp(*to, 1);
	return 7;
}

static long chosen(long n)
{
	return n + 100;
}

static long (*choose(void))(long)
{
	return chosen;
}

long indirect(long n) __attribute__((ifunc("choose")));

long abyss(void)
{
	return depth(50000);
}
