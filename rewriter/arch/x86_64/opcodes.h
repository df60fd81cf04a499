/* The opcode maps of x86-64, as far as they tell an instruction's length. */
#pragma once

#include "base/common.h"

/* What follows an opcode. The names are short so that the tables can have the shape of the manuals' maps. */
enum form {
	NO = 0, /* nothing; up to ID, the value is the size of the immediate */
	IB = 1,
	IW = 2,
	I3 = 3,
	ID = 4,
	IZ = 5, /* an immediate of 2 or 4 bytes, by operand size */
	IV = 6, /* an immediate of 2, 4 or 8 bytes */
	IA = 7, /* an absolute address */
	IMMEDIATE = 0x07,
	RM = 0x08, /* a ModRM byte, with the SIB byte and displacement that it calls for */
	MB = RM | IB,
	MZ = RM | IZ,
	ODD = 0x10, /* needs more than the table: see refine_primary() and refine_secondary() */
	ON = ODD,
	OB = ODD | IB,
	OW = ODD | IW,
	OD = ODD | ID,
	OM = ODD | RM,
	OZ = ODD | MZ,
	PF = 0x20, /* a prefix */
	ES = 0x40, /* an escape to another map */
	XX = 0x80, /* invalid */
};

extern const uint8_t primary_forms[256];
extern const uint8_t secondary_forms[256]; /* after 0f */
