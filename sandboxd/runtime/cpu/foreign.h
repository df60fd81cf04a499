/* Runs code that uses vector registers or reads the thread pointer, with the program's put safely aside. */
#pragma once

long foreign_call(long (*function)(void *context), void *context);
