//go:build !checked

#include "go_asm.h"
#include "textflag.h"

// XXH64 of a group of eight cells at once, one in each lane. A mask leaves out the lanes to which a step does not apply.
// Each step waits for the one before, so the work is split into short loops over all groups, whose turns overlap.
#define PRIME1 Z16
#define PRIME2 Z17
#define PRIME3 Z18
#define PRIME4 Z19
#define PRIME5 Z20
#define STRIPE Z21 // its size
#define AT     Z22 // the address of each cell's next byte
#define SIZE   Z23
#define LEFT   Z24 // the bytes from AT to the cell's end
#define HASH   Z25
#define SUM    Z26

// What a group keeps between the loops, at DX. The hash and the tail take the places of two accumulators.
#define ITS_AT             0(DX)
#define ITS_SIZE           64(DX)
#define ITS_ACCUMULATOR(i) (128+64*i)(DX)
#define ITS_HASH           ITS_ACCUMULATOR(0)
#define ITS_TAIL           ITS_ACCUMULATOR(1)
#define GROUP_SIZE         384

// NEXT_GROUP ends a loop over the groups, which lie from R8 to R9.
#define NEXT_GROUP(loop) \
	ADDQ $GROUP_SIZE, DX \
	CMPQ DX, R9          \
	JB   loop            \
	MOVQ R8, DX

#define SPLAT(number, to) \
	MOVQ         number, AX \
	VPBROADCASTQ AX, to

#define LOAD_TWO(first, second, half, whole) \
	MOVQ         (8*first)(DX), AX  \
	MOVQ         (8*second)(DX), BX \
	VMOVDQU      (AX), half         \
	VINSERTI64X4 $1, (BX), whole, whole

// LOAD_WORDS puts the four words at ITS_AT into Z0 to Z3. Eight loads and a transposition are quicker than four gathers.
#define LOAD_WORDS \
	LOAD_TWO(0, 2, Y0, Z0)        \
	LOAD_TWO(1, 3, Y1, Z1)        \
	LOAD_TWO(4, 6, Y2, Z2)        \
	LOAD_TWO(5, 7, Y3, Z3)        \
	VPUNPCKLQDQ Z1, Z0, Z4        \
	VPUNPCKHQDQ Z1, Z0, Z5        \
	VPUNPCKLQDQ Z3, Z2, Z6        \
	VPUNPCKHQDQ Z3, Z2, Z7        \
	VSHUFI64X2  $0x88, Z6, Z4, Z0 \
	VSHUFI64X2  $0x88, Z7, Z5, Z1 \
	VSHUFI64X2  $0xDD, Z6, Z4, Z2 \
	VSHUFI64X2  $0xDD, Z7, Z5, Z3

#define ROUND(accumulator, word) \
	VPMULLQ PRIME2, word, word      \
	VPADDQ  accumulator, word, word \
	VPROLQ  $31, word, word         \
	VPMULLQ PRIME1, word, K1, accumulator

// MIX leaves its result in Z4.
#define MIX(word) \
	VPMULLQ PRIME2, word, Z4 \
	VPROLQ  $31, Z4, Z4      \
	VPMULLQ PRIME1, Z4, Z4   \
	VPXORQ  HASH, Z4, Z4

#define ADD_ACCUMULATOR(accumulator, bits) \
	VPROLQ $bits, accumulator, Z4 \
	VPADDQ Z4, HASH, HASH

#define MERGE_ACCUMULATOR(accumulator) \
	MIX(accumulator)       \
	VPMULLQ PRIME1, Z4, Z4 \
	VPADDQ  PRIME4, Z4, HASH

// WHERE_LEFT sets K1 to the lanes that have so many bytes left.
#define WHERE_LEFT(bytes) VPCMPUQ $5, bytes, LEFT, K1

// The CONSUME steps take their input from the low end of Z0, and leave there what follows it.
#define CONSUME_WORD(end, next) \
	WHERE_LEFT(end)                \
	MIX(Z0)                        \
	VPROLQ    $27, Z4, Z4          \
	VPMULLQ   PRIME1, Z4, Z4       \
	VPADDQ    PRIME4, Z4, K1, HASH \
	VMOVDQA64 next, K1, Z0

#define CONSUME_HALF_WORD(four) \
	VPTESTMQ four, LEFT, K1       \
	VPSLLQ   $32, Z0, Z4          \
	VPSRLQ   $32, Z4, Z4          \
	VPMULLQ  PRIME1, Z4, Z4       \
	VPXORQ   HASH, Z4, Z4         \
	VPROLQ   $23, Z4, Z4          \
	VPMULLQ  PRIME2, Z4, Z4       \
	VPADDQ   PRIME3, Z4, K1, HASH \
	VPSRLQ   $32, Z0, K1, Z0

#define CONSUME_BYTE(end) \
	WHERE_LEFT(end)              \
	VPSLLQ  $56, Z0, Z4          \
	VPSRLQ  $56, Z4, Z4          \
	VPMULLQ PRIME5, Z4, Z4       \
	VPXORQ  HASH, Z4, Z4         \
	VPROLQ  $11, Z4, Z4          \
	VPMULLQ PRIME1, Z4, K1, HASH \
	VPSRLQ  $8, Z0, Z0

#define FOLD(bits) \
	VPSRLQ $bits, HASH, Z4 \
	VPXORQ Z4, HASH, HASH

// The frame holds maxGroups groups, at a multiple of 64.
// func sumHashesInLanes(cells *byte, starts *uint32, groups int) (sum uint64)
TEXT ·sumHashesInLanes(SB), 0, $6208-32
	LEAQ  63(SP), R8
	ANDQ  $-64, R8
	MOVQ  groups+16(FP), R9
	IMULQ $GROUP_SIZE, R9
	ADDQ  R8, R9
	MOVQ  R8, DX
	SPLAT($0x9E3779B185EBCA87, PRIME1)
	SPLAT($0xC2B2AE3D27D4EB4F, PRIME2)
	SPLAT($0x165667B19E3779F9, PRIME3)
	SPLAT($0x85EBCA77C2B2AE63, PRIME4)
	SPLAT($0x27D4EB2F165667C5, PRIME5)
	SPLAT($const_stripeSize, STRIPE)

	MOVQ   starts+8(FP), SI
	SPLAT(cells+0(FP), Z12)
	SPLAT($const_bareEndSize, Z13)
	VPXORQ Z14, Z14, Z14

locate:
	VPMOVZXDQ (SI), AT
	VPMOVZXDQ 4(SI), SIZE
	VPSUBQ    AT, SIZE, SIZE
	VPSUBQ    Z13, SIZE, SIZE
	VPMAXSQ   Z14, SIZE, SIZE // 0 in a lane without a cell
	VPADDQ    Z12, AT, AT
	VMOVDQA64 AT, ITS_AT
	VMOVDQA64 SIZE, ITS_SIZE
	ADDQ      $(4*const_laneCount), SI
	NEXT_GROUP(locate)

	// Z8 to Z11 are the accumulators.
accumulate:
	VPADDQ    PRIME1, PRIME2, Z8
	VMOVDQA64 PRIME2, Z9
	VPXORQ    Z10, Z10, Z10
	VPSUBQ    PRIME1, Z10, Z11
	VMOVDQA64 ITS_AT, AT
	VMOVDQA64 ITS_SIZE, LEFT
	WHERE_LEFT(STRIPE)

stripe:
	LOAD_WORDS
	ROUND(Z8, Z0)
	ROUND(Z9, Z1)
	ROUND(Z10, Z2)
	ROUND(Z11, Z3)
	VPADDQ    STRIPE, AT, K1, AT
	VMOVDQA64 AT, ITS_AT
	VPSUBQ    STRIPE, LEFT, K1, LEFT
	WHERE_LEFT(STRIPE)
	KORTESTB  K1, K1
	JNZ       stripe
	VMOVDQA64 Z8, ITS_ACCUMULATOR(0)
	VMOVDQA64 Z9, ITS_ACCUMULATOR(1)
	VMOVDQA64 Z10, ITS_ACCUMULATOR(2)
	VMOVDQA64 Z11, ITS_ACCUMULATOR(3)
	NEXT_GROUP(accumulate)

merge:
	VMOVDQA64 ITS_ACCUMULATOR(0), Z8
	VMOVDQA64 ITS_ACCUMULATOR(1), Z9
	VMOVDQA64 ITS_ACCUMULATOR(2), Z10
	VMOVDQA64 ITS_ACCUMULATOR(3), Z11
	VPROLQ    $1, Z8, HASH
	ADD_ACCUMULATOR(Z9, 7)
	ADD_ACCUMULATOR(Z10, 12)
	ADD_ACCUMULATOR(Z11, 18)
	MERGE_ACCUMULATOR(Z8)
	MERGE_ACCUMULATOR(Z9)
	MERGE_ACCUMULATOR(Z10)
	MERGE_ACCUMULATOR(Z11)
	VMOVDQA64 ITS_SIZE, LEFT
	WHERE_LEFT(STRIPE)
	VPBLENDMQ HASH, PRIME5, K1, HASH // A cell without a whole stripe starts from PRIME5.
	VPADDQ    LEFT, HASH, HASH
	VMOVDQA64 HASH, ITS_HASH
	NEXT_GROUP(merge)

	SPLAT($8, Z12)
	SPLAT($16, Z13)
	SPLAT($24, Z14)
	SPLAT($31, Z15)

words:
	VMOVDQA64 ITS_HASH, HASH
	VPANDQ    ITS_SIZE, Z15, LEFT
	LOAD_WORDS
	CONSUME_WORD(Z12, Z1)
	CONSUME_WORD(Z13, Z2)
	CONSUME_WORD(Z14, Z3)
	VMOVDQA64 HASH, ITS_HASH
	VMOVDQA64 Z0, ITS_TAIL
	NEXT_GROUP(words)

	SPLAT($1, Z12)
	SPLAT($2, Z13)
	SPLAT($3, Z14)
	SPLAT($4, Z15)

bytes:
	VMOVDQA64 ITS_HASH, HASH
	VMOVDQA64 ITS_TAIL, Z0
	VMOVDQA64 ITS_SIZE, LEFT
	CONSUME_HALF_WORD(Z15)
	VPANDQ    Z14, LEFT, LEFT
	CONSUME_BYTE(Z12)
	CONSUME_BYTE(Z13)
	CONSUME_BYTE(Z14)
	VMOVDQA64 HASH, ITS_HASH
	NEXT_GROUP(bytes)

	VPXORQ SUM, SUM, SUM

avalanche:
	VMOVDQA64 ITS_HASH, HASH
	VMOVDQA64 ITS_SIZE, SIZE
	FOLD(33)
	VPMULLQ   PRIME2, HASH, HASH
	FOLD(29)
	VPMULLQ   PRIME3, HASH, HASH
	FOLD(32)
	VPTESTMQ  SIZE, SIZE, K1
	VPADDQ    HASH, SUM, K1, SUM
	NEXT_GROUP(avalanche)

	// Each step adds the upper half of the lanes to the lower.
	VALIGNQ $4, SUM, SUM, Z0
	VPADDQ  SUM, Z0, Z0
	VALIGNQ $2, Z0, Z0, Z1
	VPADDQ  Z1, Z0, Z0
	VALIGNQ $1, Z0, Z0, Z1
	VPADDQ  Z1, Z0, Z0
	VMOVQ   X0, sum+24(FP)
	VZEROUPPER
	RET
