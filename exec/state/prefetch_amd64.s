//go:build !purego

#include "textflag.h"

// func prefetch(places []unsafe.Pointer)
TEXT ·prefetch(SB), NOSPLIT, $0-24
	MOVQ places_base+0(FP), SI
	MOVQ places_len+8(FP), CX
	LEAQ (SI)(CX*8), CX
	JMP  test

loop:
	MOVQ       (SI), AX
	PREFETCHT0 (AX)
	ADDQ       $8, SI

test:
	CMPQ SI, CX
	JNE  loop
	RET
