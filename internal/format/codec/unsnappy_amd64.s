#include "go_asm.h"
#include "textflag.h"

// An element reads at most 66 bytes from its tag on, and writes 79.
#define MARGIN 80

// func unsnappyShort(dst, src []byte, written, read int, elements *shortElements) (nowWritten, nowRead int)
//
// SI is at a tag, which AX holds, and DI is where its bytes go. R8 is the start of dst. R9 and R10 bound SI and DI.
TEXT ·unsnappyShort(SB), NOSPLIT, $0-88
	MOVQ dst_base+0(FP), R8
	MOVQ dst_len+8(FP), R10
	LEAQ -MARGIN(R8)(R10*1), R10
	MOVQ src_base+24(FP), SI
	MOVQ src_len+32(FP), R9
	LEAQ -MARGIN(SI)(R9*1), R9
	MOVQ written+48(FP), DI
	ADDQ R8, DI
	ADDQ read+56(FP), SI
	MOVQ elements+64(FP), R11
	MOVBLZX (SI), AX

	PCALIGN $32
element:
	CMPQ SI, R9
	JGE  done
	CMPQ DI, R10
	JGE  done

	// CX is the length, and BX is where a copy comes from.
	MOVL    shortElements_length(R11)(AX*4), CX
	MOVWLZX 1(SI), DX
	ANDL    shortElements_mask(R11)(AX*4), DX
	ADDL    shortElements_high(R11)(AX*4), DX
	CMPL    DX, CX
	JB      unusual
	MOVQ    DI, BX
	SUBQ    DX, BX
	CMPQ    BX, R8
	JLT     done

	// Load the next tag for both kinds at once, and then keep what is right for this one.
	MOVL    AX, R12
	SHRL    $2, R12
	ANDL    $3, AX
	LEAQ    1(SI), DX
	CMOVQEQ DX, BX
	LEAQ    1(DX)(R12*1), R13
	MOVBLZX 2(SI)(R12*1), R12
	LEAQ    (DX)(AX*1), DX
	MOVBLZX 1(SI)(AX*1), AX
	CMOVLEQ R12, AX
	CMOVQEQ R13, DX
	MOVQ    DX, SI

	MOVOU (BX), X0
	MOVOU 16(BX), X1
	MOVOU X0, (DI)
	MOVOU X1, 16(DI)
	CMPL  CX, $32
	JA    long
	ADDQ  CX, DI
	JMP   element

long:
	MOVOU 32(BX), X0
	MOVOU 48(BX), X1
	MOVOU X0, 32(DI)
	MOVOU X1, 48(DI)
	ADDQ  CX, DI
	JMP   element

unusual:
	CMPL  AX, $const_snappyByteLiteral
	JEQ   literal
	TESTL DX, DX
	JEQ   done

	// The copy overlaps its output, which ends at CX. Double its pattern until that fills a move.
	MOVQ DI, BX
	SUBQ DX, BX
	CMPQ BX, R8
	JLT  done
	ANDL $3, AX
	LEAQ 1(SI)(AX*1), SI
	ADDQ DI, CX

double:
	CMPL  DX, $16
	JAE   move
	MOVOU (BX), X0
	MOVOU X0, (DI)
	ADDQ  DX, DI
	ADDL  DX, DX
	JMP   double

literal:
	MOVBLZX 1(SI), CX
	LEAQ    3(SI)(CX*1), DX
	LEAQ    1(DI)(CX*1), CX
	CMPQ    DX, R9
	JGE     done
	CMPQ    CX, R10
	JGE     done
	LEAQ    2(SI), BX
	MOVQ    DX, SI

move:
	MOVOU (BX), X0
	MOVOU X0, (DI)
	ADDQ  $16, BX
	ADDQ  $16, DI
	CMPQ  DI, CX
	JLT   move
	MOVQ  CX, DI
	MOVBLZX (SI), AX
	JMP   element

done:
	SUBQ R8, DI
	MOVQ DI, nowWritten+72(FP)
	SUBQ src_base+24(FP), SI
	MOVQ SI, nowRead+80(FP)
	RET
