//go:build !purego

#include "textflag.h"

#define MARK32(offset, to) \
	VMOVDQU   offset(SI), Y3 \
	VPOR      Y3, Y7, Y7     \
	VPCMPEQB  Y3, Y0, Y4     \
	VPCMPEQB  Y3, Y1, Y5     \
	VPCMPGTB  Y3, Y2, Y6     \ // signed, so bytes past ASCII pass too
	VPANDN    Y6, Y3, Y6     \ // and lose their top bit here
	VPOR      Y4, Y5, Y4     \
	VPOR      Y4, Y6, Y4     \
	VPMOVMSKB Y4, AX         \
	MOVL      AX, to(DI)

// func markAVX2(m, data *byte, blocks int, set markSet) (ascii bool)
TEXT ·markAVX2(SB), NOSPLIT, $0-33
	MOVQ         m+0(FP), DI
	MOVQ         data+8(FP), SI
	MOVQ         blocks+16(FP), CX
	VPBROADCASTB set_a+24(FP), Y0
	VPBROADCASTB set_b+25(FP), Y1
	VPBROADCASTB set_below+26(FP), Y2
	VPXOR        Y7, Y7, Y7

loop:
	PREFETCHT0 1024(SI)
	MARK32(0, 0)
	MARK32(32, 4)
	ADDQ       $64, SI
	ADDQ       $8, DI
	DECQ       CX
	JNZ        loop

	VPMOVMSKB Y7, AX
	TESTL     AX, AX
	SETEQ     ascii+32(FP)
	VZEROUPPER
	RET

// func markAVX512(m, data *byte, blocks int, set markSet) (ascii bool)
TEXT ·markAVX512(SB), NOSPLIT, $0-33
	MOVQ         m+0(FP), DI
	MOVQ         data+8(FP), SI
	MOVQ         blocks+16(FP), CX
	VPBROADCASTB set_a+24(FP), Z0
	VPBROADCASTB set_b+25(FP), Z1
	VPBROADCASTB set_below+26(FP), Z2
	VPXOR        X7, X7, X7
	PCALIGN      $64

loop:
	PREFETCHT0 1024(SI)
	VMOVDQU64  (SI), Z3
	VPORQ      Z3, Z7, Z7
	VPCMPEQB   Z3, Z0, K1
	VPCMPEQB   Z3, Z1, K2
	VPCMPUB    $1, Z2, Z3, K3 // less
	KORQ       K1, K2, K1
	KORQ       K1, K3, K1
	KMOVQ      K1, (DI)
	ADDQ       $64, SI
	ADDQ       $8, DI
	DECQ       CX
	JNZ        loop

	VPMOVB2M Z7, K1
	KORTESTQ K1, K1
	SETEQ    ascii+32(FP)
	VZEROUPPER
	RET

#define LIST8(offset) \
	MOVBLZX offset(SI), AX     \
	ADDL    AX, AX             \
	VPADDW  (BX)(AX*8), X0, X3 \
	VMOVDQU X3, (DI)           \
	VPADDW  X1, X0, X0         \
	POPCNTL AX, AX             \
	LEAQ    (DI)(AX*2), DI

// func listAVX2(list *uint16, m *byte, blocks int) int
TEXT ·listAVX2(SB), NOSPLIT, $0-32
	MOVQ         list+0(FP), DI
	MOVQ         m+8(FP), SI
	MOVQ         blocks+16(FP), CX
	LEAQ         ·bitOffsets(SB), BX
	VPXOR        X0, X0, X0          // the offset of the next eight bytes
	MOVL         $8, AX
	VMOVD        AX, X1
	VPBROADCASTW X1, X1
	VPSLLW       $4, X1, X2

loop:
	// Long strings are skipped, two blocks at a time.
	CMPQ   CX, $2
	JLE    block
	MOVQ   (SI), AX
	ORQ    8(SI), AX
	JNZ    block
	VPADDW X2, X0, X0
	ADDQ   $16, SI
	SUBQ   $2, CX
	JMP    loop

block:
	LIST8(0)
	LIST8(1)
	LIST8(2)
	LIST8(3)
	LIST8(4)
	LIST8(5)
	LIST8(6)
	LIST8(7)
	ADDQ $8, SI
	DECQ CX
	JNZ  loop

	SUBQ list+0(FP), DI
	SHRQ $1, DI
	MOVQ DI, ret+24(FP)
	RET

DATA ascending<>+0(SB)/8, $0x0706050403020100
DATA ascending<>+8(SB)/8, $0x0f0e0d0c0b0a0908
DATA ascending<>+16(SB)/8, $0x1716151413121110
DATA ascending<>+24(SB)/8, $0x1f1e1d1c1b1a1918
DATA ascending<>+32(SB)/8, $0x2726252423222120
DATA ascending<>+40(SB)/8, $0x2f2e2d2c2b2a2928
DATA ascending<>+48(SB)/8, $0x3736353433323130
DATA ascending<>+56(SB)/8, $0x3f3e3d3c3b3a3938
GLOBL ascending<>(SB), RODATA|NOPTR, $64

// func listAVX512(list *uint16, m *byte, blocks int) int
TEXT ·listAVX512(SB), NOSPLIT, $0-32
	MOVQ         list+0(FP), DI
	MOVQ         m+8(FP), SI
	MOVQ         blocks+16(FP), CX
	VPXOR        X0, X0, X0          // the offset of the block
	MOVL         $64, AX
	VPBROADCASTW AX, Z1
	VMOVDQU64    ascending<>(SB), Z2
	PCALIGN      $64

loop:
	KMOVQ         (SI), K1
	POPCNTQ       (SI), AX
	VMOVDQA64     Z2, Z3         // zeroing instead would wait for the last block on AMD
	VPCOMPRESSB   Z2, K1, Z3
	VPMOVZXBW     Y3, Z4
	VPADDW        Z0, Z4, Z4
	VMOVDQU64     Z4, (DI)
	CMPL          AX, $32
	JHI           crowded

next:
	LEAQ   (DI)(AX*2), DI
	VPADDW Z1, Z0, Z0
	ADDQ   $8, SI
	DECQ   CX
	JNZ    loop

	SUBQ list+0(FP), DI
	SHRQ $1, DI
	MOVQ DI, ret+24(FP)
	VZEROUPPER
	RET

crowded:
	VEXTRACTI64X4 $1, Z3, Y3
	VPMOVZXBW     Y3, Z4
	VPADDW        Z0, Z4, Z4
	VMOVDQU64     Z4, 64(DI)
	JMP           next
