/* The layout of the state that registers.S and registers.c share. */
#pragma once

#define STATE_GENERAL 0
#define STATE_FLAGS 120
#define STATE_RED_ZONE 128
#define STATE_VECTORS 256
#define VECTOR_COMPONENTS 0xe7 /* x87, SSE, AVX and AVX-512's three */
