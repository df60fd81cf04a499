#include "rewriter/arch/x86_64/opcodes.h"

/* clang-format off */
const uint8_t primary_forms[256] = {
	/*       0   1   2   3   4   5   6   7   8   9   a   b   c   d   e   f */
	/* 0 */ RM, RM, RM, RM, IB, IZ, XX, XX, RM, RM, RM, RM, IB, IZ, XX, ES,
	/* 1 */ RM, RM, RM, RM, IB, IZ, XX, XX, RM, RM, RM, RM, IB, IZ, XX, XX,
	/* 2 */ RM, RM, RM, RM, IB, IZ, PF, XX, RM, RM, RM, RM, IB, IZ, PF, XX,
	/* 3 */ RM, RM, RM, RM, IB, IZ, PF, XX, RM, RM, RM, RM, IB, IZ, PF, XX,
	/* 4 */ PF, PF, PF, PF, PF, PF, PF, PF, PF, PF, PF, PF, PF, PF, PF, PF,
	/* 5 */ NO, NO, NO, NO, NO, NO, NO, NO, NO, NO, NO, NO, NO, NO, NO, NO,
	/* 6 */ XX, XX, ES, RM, PF, PF, PF, PF, IZ, MZ, IB, MB, NO, NO, NO, NO,
	/* 7 */ OB, OB, OB, OB, OB, OB, OB, OB, OB, OB, OB, OB, OB, OB, OB, OB,
	/* 8 */ MB, MZ, XX, MB, RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, OM, ES,
	/* 9 */ NO, NO, NO, NO, NO, NO, NO, NO, NO, NO, XX, ON, NO, ON, NO, NO,
	/* a */ IA, IA, IA, IA, NO, NO, NO, NO, IB, IZ, NO, NO, NO, NO, NO, NO,
	/* b */ IB, IB, IB, IB, IB, IB, IB, IB, IV, IV, IV, IV, IV, IV, IV, IV,
	/* c */ MB, MB, OW, ON, ES, ES, MB, OZ, I3, NO, OW, ON, ON, OB, XX, ON,
	/* d */ RM, RM, RM, RM, XX, XX, XX, NO, OM, OM, OM, OM, OM, OM, OM, OM,
	/* e */ OB, OB, OB, OB, IB, IB, IB, IB, OD, OD, XX, OB, NO, NO, NO, NO,
	/* f */ PF, ON, PF, PF, ON, NO, OM, OM, NO, NO, NO, NO, NO, NO, RM, OM,
};

const uint8_t secondary_forms[256] = {
	/*       0   1   2   3   4   5   6   7   8   9   a   b   c   d   e   f */
	/* 0 */ OM, OM, RM, RM, XX, ON, NO, ON, NO, NO, XX, ON, XX, RM, NO, MB,
	/* 1 */ RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, RM,
	/* 2 */ IB, IB, IB, IB, XX, XX, XX, XX, RM, RM, RM, RM, RM, RM, RM, RM,
	/* 3 */ NO, NO, NO, NO, ON, ON, XX, NO, ES, XX, ES, XX, XX, XX, XX, XX,
	/* 4 */ RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, RM,
	/* 5 */ RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, RM,
	/* 6 */ RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, RM,
	/* 7 */ MB, MB, MB, MB, RM, RM, RM, NO, OM, RM, XX, XX, RM, RM, RM, RM,
	/* 8 */ OD, OD, OD, OD, OD, OD, OD, OD, OD, OD, OD, OD, OD, OD, OD, OD,
	/* 9 */ RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, RM,
	/* a */ NO, NO, NO, RM, MB, RM, RM, RM, NO, NO, NO, RM, MB, RM, RM, RM,
	/* b */ RM, RM, RM, RM, RM, RM, RM, RM, RM, OM, MB, RM, RM, RM, RM, RM,
	/* c */ RM, RM, MB, RM, MB, MB, MB, RM, NO, NO, NO, NO, NO, NO, NO, NO,
	/* d */ RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, RM,
	/* e */ RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, RM,
	/* f */ RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, OM,
};
/* clang-format on */
