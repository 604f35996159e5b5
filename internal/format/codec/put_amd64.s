#include "go_asm.h"
#include "textflag.h"

// Both functions write matches until one is too large for them. They choose between
// a format's variants without branches, since those would often be mispredicted.
#define OUT      DI
#define BLOCK    SI
#define MATCH    R8
#define END      R9  // of the matches
#define DONE     R10 // the end of the previous match
#define LITERALS R11
#define LENGTH   R12
#define OFFSET   R13

#define ENTER \
	MOVQ out+0(FP), OUT;            \
	MOVQ block+8(FP), BLOCK;        \
	MOVQ done+16(FP), DONE;         \
	MOVQ matches_base+24(FP), MATCH; \
	MOVQ matches_len+32(FP), END;   \
	LEAQ (END)(END*2), END;         \
	LEAQ (MATCH)(END*4), END

// LOAD measures a match, and lets it start up to 8 bytes earlier: the search has only some positions in its table.
// It leaves after the last match, and at one whose source has fewer than 8 bytes before it.
#define LOAD \
	CMPQ    MATCH, END;                  \
	JEQ     leave;                       \
	MOVL    match_start(MATCH), AX;      \
	MOVL    match_offset(MATCH), OFFSET; \
	MOVL    AX, BX;                      \
	SUBL    OFFSET, BX;                  \
	CMPL    BX, $8;                      \
	JCS     leave;                       \
	MOVQ    -8(BLOCK)(AX*1), CX;         \
	XORQ    -8(BLOCK)(BX*1), CX;         \
	LZCNTQ  CX, CX;                      \
	SHRL    $3, CX;                      \
	SUBL    CX, AX;                      \
	CMPL    AX, DONE;                    \
	CMOVLCS DONE, AX;                    \
	MOVL    match_end(MATCH), LENGTH;    \
	SUBL    AX, LENGTH;                  \
	MOVL    AX, LITERALS;                \
	SUBL    DONE, LITERALS

// COPY writes the literals, and goes on to the next match.
#define COPY \
	VMOVDQU (BLOCK)(DONE*1), Y0;   \
	VMOVDQU 32(BLOCK)(DONE*1), Y1; \
	VMOVDQU Y0, (OUT);             \
	VMOVDQU Y1, 32(OUT);           \
	ADDQ    LITERALS, OUT;         \
	MOVL    match_end(MATCH), DONE; \
	ADDQ    $match__size, MATCH

#define LEAVE \
	VZEROUPPER;                      \
	SUBQ out+0(FP), OUT;             \
	MOVQ OUT, size+48(FP);           \
	SUBQ matches_base+24(FP), MATCH; \
	MOVQ MATCH, AX;                  \
	XORL DX, DX;                     \
	MOVL $match__size, CX;           \
	DIVL CX;                         \
	MOVQ AX, count+56(FP);           \
	RET

// func putSnappyMatches(out, block *byte, done int, matches []match) (size, count int)
TEXT ·putSnappyMatches(SB), NOSPLIT, $0-64
	ENTER

next:
	LOAD
	CMPL LITERALS, $const_snappyMaxTagLiterals
	JHI  leave
	CMPL LENGTH, $const_snappyMaxCopy
	JHI  leave

	LEAL -4(LITERALS*4), AX
	MOVB AX, (OUT)
	CMPL LITERALS, $1
	SBBQ $-1, OUT           // keeps the tag if there are literals
	COPY

	// AX gets the copy, and BX the short copy.
	MOVL OFFSET, AX
	SHLL $8, AX
	MOVL OFFSET, BX
	SHRL $8, BX
	SHLL $5, BX
	ADDL AX, BX
	LEAL -2(AX)(LENGTH*4), AX
	LEAL -15(BX)(LENGTH*4), BX

	// The short one will do for a length below 12 and an offset below 2048.
	LEAL    -4(LENGTH), CX
	SHLL    $8, CX
	ORL     OFFSET, CX
	CMPL    CX, $(1<<11)
	CMOVLCS BX, AX
	MOVL    AX, (OUT)
	SBBQ    $-3, OUT
	JMP     next

leave:
	LEAVE

// func putLZ4Matches(out, block *byte, done int, matches []match) (size, count int)
TEXT ·putLZ4Matches(SB), NOSPLIT, $0-64
	ENTER
	MOVL $const_lz4TokenMax, DX

next:
	LOAD
	SUBL $const_minMatch, LENGTH
	CMPL LITERALS, $const_vectorSize
	JHI  leave
	CMPL LENGTH, $(const_lz4TokenMax+255)
	JCC  leave

	// Each count's rest is written, and kept only if it is not negative.
	MOVQ    OUT, R14
	LEAL    -const_lz4TokenMax(LITERALS), CX
	MOVB    CX, 1(OUT)
	MOVL    LITERALS, AX
	CMPL    AX, DX
	CMOVLCC DX, AX
	SBBQ    $-2, OUT
	COPY

	LEAL    -const_lz4TokenMax(LENGTH), CX
	MOVW    OFFSET, (OUT)
	MOVB    CX, 2(OUT)
	CMPL    LENGTH, DX
	CMOVLCC DX, LENGTH
	SBBQ    $-3, OUT

	SHLL $4, AX
	ORL  LENGTH, AX
	MOVB AX, (R14)  // the token
	JMP  next

leave:
	LEAVE
