/*
 * Runs foreign code: code that uses vector registers or reads the thread pointer, as the rewriter, PCRE2 and some
 * handlers do. The program's vector state and thread pointer are saved meanwhile.
 */
#pragma once

long foreign_call(long (*function)(void *context), void *context);
