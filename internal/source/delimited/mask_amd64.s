#include "textflag.h"

// func maskOf(text *[64]byte, wanted byte) uint64
TEXT ·maskOf(SB), NOSPLIT, $0-24
	MOVQ    text+0(FP), SI
	MOVBLZX wanted+8(FP), AX
	IMUL3L  $0x01010101, AX, AX
	MOVL    AX, X0
	PSHUFL  $0, X0, X0

// PART leaves in a register the 16 bits of the bytes at an offset, shifted to their place.
#define PART(offset, register) \
	MOVOU    offset(SI), X1; \
	PCMPEQB  X0, X1;         \
	PMOVMSKB X1, register;   \
	SHLQ     $offset, register

	PART(0, AX)
	PART(16, BX)
	PART(32, CX)
	PART(48, DX)
	ORQ  BX, AX
	ORQ  DX, CX
	ORQ  CX, AX
	MOVQ AX, ret+16(FP)
	RET
