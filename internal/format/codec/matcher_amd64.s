#include "go_asm.h"
#include "textflag.h"

// A step has three stages, and each waits for the loads of the one before. So the loop
// puts one lane's RECORD between another's PROBE and CHOOSE. plainMatches in the tests is the same search in Go.
#define SOURCE0 R8  // from PROBE: for each position, the previous one with its hash
#define SOURCE1 R9
#define SOURCE2 R12
#define SOURCE3 R14
#define START   R10 // from CHOOSE: where a match may start, and the earlier place that it repeats
#define SOURCE  R11

#define BEHIND DI   // the lane that START and SOURCE are for
#define AHEAD  R15  // the next lane
#define BLOCK  SI
#define FACTOR R13

// SWAP puts the position in AX into the table.
#define SWAP(l, previous) \
	MOVQ  (BLOCK)(AX*1), CX;             \
	IMULQ FACTOR, CX;                    \
	SHRQ  $(64-const_tableBits), CX;     \
	MOVL  lane_table(l)(CX*4), previous; \
	MOVL  AX, lane_table(l)(CX*4)

// PROBE looks up four positions, or jumps if the lane has ended.
#define PROBE(l, ended) \
	MOVQ lane_at(l), AX;       \
	CMPQ AX, lane_last(l);     \
	JGT  ended;                \
	MOVQ lane_block(l), BLOCK; \
	SWAP(l, SOURCE0);          \
	INCL AX;                   \
	SWAP(l, SOURCE1);          \
	INCL AX;                   \
	SWAP(l, SOURCE2);          \
	INCL AX;                   \
	SWAP(l, SOURCE3)

// PREFER takes the position before the one in AX, if its first four bytes match.
#define PREFER(previous) \
	DECL    AX;                      \
	MOVL    (BLOCK)(AX*1), CX;       \
	CMPL    CX, (BLOCK)(previous*1); \
	CMOVQEQ AX, START;               \
	CMOVQEQ previous, SOURCE

// CHOOSE takes the first position that matches, or else the last.
#define CHOOSE(l) \
	MOVQ lane_block(l), BLOCK;  \
	MOVQ lane_at(l), AX;        \
	ADDL $(const_probes-1), AX; \
	MOVQ AX, START;             \
	MOVQ SOURCE3, SOURCE;       \
	PREFER(SOURCE2);            \
	PREFER(SOURCE1);            \
	PREFER(SOURCE0)

// COMPARE counts in CX the equal bytes at a position and at SOURCE, up to 64. It sets the carry flag at 64.
#define COMPARE(position) \
	VMOVDQU   (BLOCK)(position*1), Y0;     \
	VMOVDQU   32(BLOCK)(position*1), Y1;   \
	VPCMPEQB  (BLOCK)(SOURCE*1), Y0, Y0;   \
	VPCMPEQB  32(BLOCK)(SOURCE*1), Y1, Y1; \
	VPMOVMSKB Y0, CX;                      \
	VPMOVMSKB Y1, DX;                      \
	SHLQ      $32, DX;                     \
	ORQ       DX, CX;                      \
	NOTQ      CX;                          \
	TZCNTQ    CX, CX

// MEASURE leaves the offset in AX and the length in CX. It jumps in the two cases that RARE handles.
#define MEASURE(tooFar, long) \
	MOVQ lane_block(BEHIND), BLOCK; \
	MOVQ START, AX;                 \
	SUBQ SOURCE, AX;                \
	CMPQ AX, $const_maxOffset;      \
	JHI  tooFar;                    \
	COMPARE(START);                 \
	JCS  long

// RECORD writes the match down, and counts it if it is long enough. It leaves the lane's next
// place in DX, and that place's distance from the last match in CX. It jumps if that is large.
#define RECORD(scan) \
	MOVQ    lane_matches(BEHIND), BLOCK;      \
	MOVQ    (lane_matches+8)(BEHIND), SOURCE; \
	LEAQ    (SOURCE)(SOURCE*2), DX;           \
	LEAQ    (START)(CX*1), BX;                \
	MOVL    START, match_start(BLOCK)(DX*4);  \
	MOVL    BX, match_end(BLOCK)(DX*4);       \
	MOVL    AX, match_offset(BLOCK)(DX*4);    \
	MOVQ    lane_anchor(BEHIND), AX;          \
	LEAQ    1(START), DX;                     \
	CMPQ    CX, $const_minMatch;              \
	CMOVQCC BX, DX;                           \
	CMOVQCC BX, AX;                           \
	SBBQ    $-1, SOURCE;                      \
	MOVQ    AX, lane_anchor(BEHIND);          \
	MOVQ    SOURCE, (lane_matches+8)(BEHIND); \
	MOVQ    DX, CX;                           \
	SUBQ    AX, CX;                           \
	CMPQ    CX, $const_scanAfter;             \
	JHI     scan

// SCAN goes from DX to the next position that matches, in growing strides. Where matches are
// rare, branches are predicted well, and a position costs a third of what it does in a step.
#define SCAN(scan, recorded) \
scan:                                      \
	CMPQ  DX, lane_last(BEHIND);           \
	JGT   recorded;                        \
	MOVQ  lane_block(BEHIND), BLOCK;       \
	MOVQ  (BLOCK)(DX*1), AX;               \
	MOVQ  AX, BX;                          \
	IMULQ FACTOR, BX;                      \
	SHRQ  $(64-const_tableBits), BX;       \
	MOVL  lane_table(BEHIND)(BX*4), SOURCE; \
	CMPL  AX, (BLOCK)(SOURCE*1);           \
	JEQ   recorded;                        \
	MOVL  DX, lane_table(BEHIND)(BX*4);    \
	MOVQ  CX, AX;                          \
	SHRQ  $const_strideShift, AX;          \
	LEAQ  1(CX)(AX*1), CX;                 \
	LEAQ  1(DX)(AX*1), DX;                 \
	JMP   scan

// RARE makes a miss of a source that is out of reach, and follows a long match to its end or the block's.
#define RARE(tooFar, long, longer, longEnds, measured) \
tooFar:                              \
	MOVQ lane_at(BEHIND), START;     \
	ADDQ $(const_probes-1), START;   \
	XORL CX, CX;                     \
	JMP  measured;                   \
long:                                \
	MOVQ START, BX;                  \
longer:                              \
	ADDQ CX, BX;                     \
	ADDQ CX, SOURCE;                 \
	CMPQ CX, $const_vectorSize;      \
	JNE  longEnds;                   \
	CMPQ BX, (lane_block+8)(BEHIND); \
	JGE  longEnds;                   \
	COMPARE(BX);                     \
	JMP  longer;                     \
longEnds:                            \
	MOVQ BX, CX;                     \
	SUBQ START, CX;                  \
	JMP  measured

// func stepUntilOneEnds(ring *lane)
TEXT ·stepUntilOneEnds(SB), NOSPLIT, $0-8
	MOVQ $const_hashFactor, FACTOR
	MOVQ ring+0(FP), BEHIND

begin:
	PROBE(BEHIND, done)
	CHOOSE(BEHIND)
	MOVQ lane_next(BEHIND), AHEAD
	CMPQ AHEAD, BEHIND
	JEQ  drain

	PCALIGN $64

overlap:
	PROBE(AHEAD, drain)
	MEASURE(tooFar, long)

measured:
	RECORD(scan)

recorded:
	MOVQ DX, lane_at(BEHIND)
	CHOOSE(AHEAD)
	MOVQ AHEAD, BEHIND
	MOVQ lane_next(AHEAD), AHEAD
	JMP  overlap

	// No step can begin before this one ends: the next lane has ended, or this is the only one.
drain:
	MEASURE(drainTooFar, drainLong)

drainMeasured:
	RECORD(drainScan)

drainRecorded:
	MOVQ DX, lane_at(BEHIND)
	CMPQ AHEAD, BEHIND
	JEQ  begin

done:
	VZEROUPPER
	RET

	RARE(tooFar, long, longer, longEnds, measured)
	RARE(drainTooFar, drainLong, drainLonger, drainLongEnds, drainMeasured)
	SCAN(scan, recorded)
	SCAN(drainScan, drainRecorded)
