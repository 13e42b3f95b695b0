//go:build !purego

#include "textflag.h"

// func markAVX2(m, data *byte, vectors int, set markSet)
TEXT ·markAVX2(SB), NOSPLIT, $0-27
	MOVQ         m+0(FP), DI
	MOVQ         data+8(FP), SI
	MOVQ         vectors+16(FP), CX
	VPBROADCASTB set_a+24(FP), Y0
	VPBROADCASTB set_b+25(FP), Y1
	VPBROADCASTB set_below+26(FP), Y2

loop:
	PREFETCHT0 1024(SI) // another core read the chunk
	VMOVDQU   (SI), Y3
	VPCMPEQB  Y3, Y0, Y4
	VPCMPEQB  Y3, Y1, Y5
	VPCMPGTB  Y3, Y2, Y6 // signed, so bytes past ASCII pass too
	VPANDN    Y6, Y3, Y6 // and lose their top bit here
	VPOR      Y4, Y5, Y4
	VPOR      Y4, Y6, Y4
	VPMOVMSKB Y4, AX
	MOVL      AX, (DI)
	ADDQ      $32, SI
	ADDQ      $4, DI
	DECQ      CX
	JNZ       loop

	VZEROUPPER
	RET
