/* DWARF's numbers for the registers. r8 to r15 are columns 8 to 15. */
#pragma once

enum column {
	COLUMN_RAX,
	COLUMN_RDX,
	COLUMN_RCX,
	COLUMN_RBX,
	COLUMN_RSI,
	COLUMN_RDI,
	COLUMN_RBP,
	COLUMN_RSP,
	COLUMN_R8,
	COLUMN_RETURN = 16,
	COLUMN_COUNT,
};
