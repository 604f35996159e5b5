//go:build !checked

#include "go_asm.h"
#include "textflag.h"

// MOVE_REST copies from[start:size] to to[start:size], 16 bytes at a time, and then goes on at back.
#define MOVE_REST(loop, start, from, to, size, back) \
	MOVQ  $start, AX     \
loop:                    \
	MOVOU (from)(AX*1), X3 \
	MOVOU X3, (to)(AX*1) \
	ADDQ  $16, AX        \
	CMPQ  AX, size       \
	JB    loop           \
	JMP   back

// func writeKeyValues(room []byte, r *Row, timestamp int64, sized bool)
TEXT ·writeKeyValues(SB), NOSPLIT, $0-41
	MOVQ    room_base+0(FP), DI
	MOVQ    r+24(FP), AX
	MOVQ    Row_Cells(AX), SI
	MOVQ    Row_Cells+8(AX), DX
	IMULQ   $RowCell__size, DX
	ADDQ    SI, DX                // the cells' end
	MOVQ    Row_head(AX), R12
	MOVQ    Row_head+8(AX), R13
	MOVQ    Row_values(AX), R11
	MOVBQZX sized+40(FP), CX
	IMULQ   $const_bareEndSize, CX
	ADDQ    CX, DI                // as if a cell had ended here

	// X0 and X1 are the head's first 32 bytes. X1 is written at BX, or over X0 where the head has only 16.
	XORL    BX, BX
	MOVL    $16, AX
	CMPQ    R13, AX
	CMOVQHI AX, BX
	MOVOU   (R12), X0
	MOVOU   (R12)(BX*1), X1

	// X2 is the timestamp and the type.
	MOVQ       timestamp+32(FP), AX
	BSWAPQ     AX
	MOVQ       AX, X2
	MOVL       $const_putType, AX
	MOVQ       AX, X3
	PUNPCKLQDQ X3, X2
	JMP        next

cell:
	MOVQ  RowCell_Column(SI), R8
	MOVQ  Column_Qualifier+8(R8), R9
	MOVQ  Column_Qualifier(R8), R8
	MOVL  RowCell_ValueLen(SI), R10
	TESTL CX, CX
	JNZ   size

lengths:
	LEAQ   const_timeAndTypeSize(R13)(R9*1), AX
	SHLQ   $32, AX
	ORQ    R10, AX
	BSWAPQ AX
	MOVQ   AX, (DI)
	ADDQ   $const_lengthsSize, DI
	MOVOU  X0, (DI)
	MOVOU  X1, (DI)(BX*1)
	CMPQ   R13, $32
	JA     longHead

qualifier:
	ADDQ  R13, DI
	MOVOU (R8), X3
	MOVOU X3, (DI)
	CMPQ  R9, $16
	JA    longQualifier

value:
	MOVOU X2, (DI)(R9*1)
	LEAQ  const_timeAndTypeSize(DI)(R9*1), DI
	MOVL  RowCell_ValueAt(SI), R8
	ADDQ  R11, R8
	MOVOU (R8), X3
	MOVOU X3, (DI)
	CMPQ  R10, $16
	JA    longValue

end:
	MOVL $0, (DI)(R10*1)
	LEAQ const_bareEndSize(DI)(R10*1), DI
	ADDQ $RowCell__size, SI

next:
	CMPQ SI, DX
	JB   cell
	RET

	// The size takes the place of the previous cell's end.
size:
	SUBQ   $const_bareEndSize, DI
	LEAQ   (const_lengthsSize+const_timeAndTypeSize)(R13)(R9*1), AX
	ADDQ   R10, AX
	BSWAPL AX
	MOVL   AX, (DI)
	ADDQ   $const_sizeLen, DI
	JMP    lengths

longHead:
	MOVE_REST(headLoop, 32, R12, DI, R13, qualifier)

longQualifier:
	MOVE_REST(qualifierLoop, 16, R8, DI, R9, value)

longValue:
	MOVE_REST(valueLoop, 16, R8, DI, R10, end)
