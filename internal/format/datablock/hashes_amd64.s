//go:build !checked

#include "go_asm.h"
#include "textflag.h"

// The steps of XXH64, by the names in its specification.
#define PRIME1 R12
#define PRIME2 R13
#define PRIME3 primes<>+0(SB)
#define PRIME4 R15
#define PRIME5 primes<>+8(SB)

DATA  primes<>+0(SB)/8, $0x165667B19E3779F9
DATA  primes<>+8(SB)/8, $0x27D4EB2F165667C5
GLOBL primes<>(SB), RODATA|NOPTR, $16

#define ROUND(lane, offset) \
	MOVQ  offset(SI), CX \
	IMULQ PRIME2, CX     \
	ADDQ  CX, lane       \
	ROLQ  $31, lane      \
	IMULQ PRIME1, lane

#define MIX(word) \
	IMULQ PRIME2, word \
	ROLQ  $31, word    \
	IMULQ PRIME1, word \
	XORQ  word, AX

#define ADD_LANE(lane, bits) \
	MOVQ lane, CX \
	ROLQ $bits, CX \
	ADDQ CX, AX

#define MERGE_LANE(lane) \
	MIX(lane)        \
	IMULQ PRIME1, AX \
	ADDQ  PRIME4, AX

#define CONSUME_WORD(offset) \
	MOVQ  offset(SI), CX \
	MIX(CX)              \
	ROLQ  $27, AX        \
	IMULQ PRIME1, AX     \
	ADDQ  PRIME4, AX

#define CONSUME_BYTE(offset) \
	MOVBLZX offset(SI), CX \
	IMULQ   PRIME5, CX     \
	XORQ    CX, AX         \
	ROLQ    $11, AX        \
	IMULQ   PRIME1, AX

#define FOLD(bits) \
	MOVQ AX, CX    \
	SHRQ $bits, CX \
	XORQ CX, AX

// func sumHashes(cells []byte) (sum uint64)
TEXT ·sumHashes(SB), NOSPLIT, $8-32
	MOVQ cells_base+0(FP), SI
	MOVQ cells_len+8(FP), AX
	ADDQ SI, AX
	MOVQ AX, end-8(SP)
	MOVQ $0x9E3779B185EBCA87, PRIME1
	MOVQ $0xC2B2AE3D27D4EB4F, PRIME2
	MOVQ $0x85EBCA77C2B2AE63, PRIME4
	XORL DI, DI                      // the sum
	JMP  next

cell:
	MOVL   (SI), AX
	MOVL   4(SI), BX
	BSWAPL AX
	BSWAPL BX
	LEAQ   const_lengthsSize(AX)(BX*1), BX // the cell's size
	MOVQ   BX, DX
	SHRQ   $5, DX                          // its stripes of 32 bytes
	JZ     small
	LEAQ   (PRIME1)(PRIME2*1), R8
	MOVQ   PRIME2, R9
	XORL   R10, R10
	MOVQ   $0x61C8864E7A143579, R11        // -PRIME1

stripe:
	ROUND(R8, 0)
	ROUND(R9, 8)
	ROUND(R10, 16)
	ROUND(R11, 24)
	ADDQ $32, SI
	DECQ DX
	JNZ  stripe

	MOVQ R8, AX
	ROLQ $1, AX
	ADD_LANE(R9, 7)
	ADD_LANE(R10, 12)
	ADD_LANE(R11, 18)
	MERGE_LANE(R8)
	MERGE_LANE(R9)
	MERGE_LANE(R10)
	MERGE_LANE(R11)

	// The low bits of the size say what is left.
rest:
	ADDQ  BX, AX
	TESTB $16, BX
	JZ    under16
	CONSUME_WORD(0)
	CONSUME_WORD(8)
	ADDQ  $16, SI

under16:
	TESTB $8, BX
	JZ    under8
	CONSUME_WORD(0)
	ADDQ  $8, SI

under8:
	TESTB $4, BX
	JZ    under4
	MOVL  (SI), CX
	IMULQ PRIME1, CX
	XORQ  CX, AX
	ROLQ  $23, AX
	IMULQ PRIME2, AX
	ADDQ  PRIME3, AX
	ADDQ  $4, SI

under4:
	TESTB $2, BX
	JZ    under2
	CONSUME_BYTE(0)
	CONSUME_BYTE(1)
	ADDQ  $2, SI

under2:
	TESTB $1, BX
	JZ    avalanche
	CONSUME_BYTE(0)
	INCQ  SI

avalanche:
	FOLD(33)
	IMULQ PRIME2, AX
	FOLD(29)
	IMULQ PRIME3, AX
	FOLD(32)
	ADDQ  AX, DI
	ADDQ  $const_bareEndSize, SI

next:
	CMPQ SI, end-8(SP)
	JB   cell
	MOVQ DI, sum+24(FP)
	RET

small:
	MOVQ PRIME5, AX
	JMP  rest
