//go:build !purego

#include "textflag.h"

// func copyStrings(out []byte, ends []int64, data []byte, at []int64) int
//
// It needs only SSE2, which every amd64 has.
TEXT ·copyStrings(SB), NOSPLIT, $0-104
	MOVQ out_base+0(FP), DI
	MOVQ out_len+8(FP), R8
	MOVQ ends_base+24(FP), R9
	MOVQ data_base+48(FP), SI
	MOVQ data_len+56(FP), R10
	MOVQ at_base+72(FP), R11
	MOVQ at_len+80(FP), R12
	SUBQ $32, R8              // the last place to write at
	SUBQ $33, R10             // and to read at, with the byte after a zero
	MOVQ (R9), DX             // where to write
	XORQ CX, CX               // the string
	PXOR X0, X0

next:
	CMPQ CX, R12
	JGE  done
	MOVQ (R11)(CX*8), BX // where to read

move:
	CMPQ     BX, R10
	JGT      done
	CMPQ     DX, R8
	JGT      done
	MOVOU    (SI)(BX*1), X1
	MOVOU    16(SI)(BX*1), X2
	MOVOU    X1, (DI)(DX*1)
	MOVOU    X2, 16(DI)(DX*1)
	PCMPEQB  X0, X1
	PCMPEQB  X0, X2
	PMOVMSKB X1, AX
	PMOVMSKB X2, R13
	SHLL     $16, R13
	ORL      R13, AX
	JNZ      zero
	ADDQ     $32, BX
	ADDQ     $32, DX
	JMP      move

zero:
	BSFL AX, AX
	ADDQ AX, BX
	ADDQ AX, DX
	CMPB 1(SI)(BX*1), $0xFF
	JEQ  done
	ADDQ $2, BX
	MOVQ BX, (R11)(CX*8)
	INCQ CX
	MOVQ DX, (R9)(CX*8)
	JMP  next

done:
	MOVQ CX, ret+96(FP)
	RET
