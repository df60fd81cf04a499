/* Removes a tree that a hostile program has made, and that another process may still be changing. */
#pragma once

/*
 * Removes all that it can below the directory, which is open for reading. It follows no symbolic link, enters no mount,
 * and needs the same few descriptors and little stack at any depth.
 */
void empty_directory(int top);
