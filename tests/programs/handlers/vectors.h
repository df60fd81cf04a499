/* Between vectors.c, wrecker.c and each CPU's vectors.S. */
#pragma once

#define VECTORS_ALL 1024 /* the offset of `all` */

#ifndef __ASSEMBLER__
struct vectors {
	_Alignas(16) unsigned char kept_by_calls[VECTORS_ALL]; /* only stored: the part that a system call keeps */
	unsigned char all[10240];
};

/* Loads every vector register, runs the function and stores them. It keeps none for its caller. */
long with_vectors(const struct vectors *before, struct vectors *after, long (*function)(void));

/* The first two are the same: they add one vector register to another, and give 41. */
long turn(void), plain_turn(void), ask_parent(void), nothing(void);
#endif
