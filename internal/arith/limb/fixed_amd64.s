//go:build !purego

#include "textflag.h"

// R9:R8 sums the products with the low words, and R11:R10 those with the high words. CX counts up to 0.
TEXT ·gatherWordPairBMI2(SB), NOSPLIT, $0-72
	MOVQ x+0(FP), SI
	MOVQ width+8(FP), R12
	MOVQ indices+16(FP), DI
	MOVQ weights+24(FP), BX
	MOVQ count+32(FP), CX
	MOVQ carryIn+40(FP), R8
	XORQ R9, R9
	XORQ R10, R10
	XORQ R11, R11
	LEAQ (DI)(CX*4), DI
	LEAQ (BX)(CX*8), BX
	NEGQ CX
	PCALIGN $32

loop:
	MOVL  (DI)(CX*4), AX
	IMULQ R12, AX
	MOVQ  (BX)(CX*8), DX
	MULXQ (SI)(AX*8), R13, R15
	ADDQ  R13, R8
	ADCQ  R15, R9
	MULXQ 8(SI)(AX*8), R13, R15
	ADDQ  R13, R10
	ADCQ  R15, R11
	INCQ  CX
	JNZ   loop

	ADDQ R9, R10
	ADCQ $0, R11
	MOVQ R8, lo+48(FP)
	MOVQ R10, mid+56(FP)
	MOVQ R11, hi+64(FP)
	RET
