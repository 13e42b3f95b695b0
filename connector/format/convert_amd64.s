//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// The 16 bytes at tails<>+n are a mask of the last n.
DATA tails<>+16(SB)/8, $-1
DATA tails<>+24(SB)/8, $-1
GLOBL tails<>(SB), RODATA|NOPTR, $32

DATA lastByte<>+15(SB)/1, $-1
GLOBL lastByte<>(SB), RODATA|NOPTR, $16

#define BROADCAST(x, X, Y) \
	MOVQ         x, AX \
	VMOVQ        AX, X \
	VPBROADCASTQ X, Y

// LOCATE finds the 16 bytes that end with the next cell, in AX, and its length, in CX. One
// that they cannot hold has the length 0.
#define LOCATE \
	MOVL    cell_end(BX), AX   \
	MOVL    AX, CX             \
	SUBL    cell_start(BX), CX \
	ADDQ    R8, BX             \
	CMPL    CX, $16            \
	CMOVLHI R9, CX             \
	SUBL    $16, AX            \
	CMOVLCS R9, AX             \
	CMOVLCS R9, CX

// DIGITS turns the text of two cells into their groups of four digits, and the masks of their
// bytes into marks of a minus. Bytes that are wrong leave something in bad.
#define DIGITS(text, mask, bad) \
	VPSLLDQ    $1, mask, Y6    \
	VPOR       Y15, Y6, Y6     \
	VPANDN     mask, Y6, Y6    \ // the first byte, unless it is the last
	VPCMPEQB   text, Y14, Y7   \
	VPANDN     Y15, mask, bad  \ // an empty cell
	VPSUBB     Y13, text, text \
	VPAND      mask, text, text \
	VPAND      Y6, Y7, mask    \
	VPANDN     text, mask, text \
	VPSUBUSB   Y12, text, Y6   \
	VPOR       Y6, bad, bad    \
	VPMADDUBSW Y11, text, text \
	VPMADDWD   Y10, text, text

// func integerVectors(out []int64, data []byte, cells []cell, width int, least, most int64) (all bool)
TEXT ·integerVectors(SB), NOSPLIT, $128-97
	MOVQ  out_base+0(FP), DI
	MOVQ  out_len+8(FP), DX
	MOVQ  data_base+24(FP), SI
	MOVQ  cells_base+48(FP), BX
	MOVQ  width+72(FP), R8
	IMULQ $cell__size, R8
	XORL  R9, R9
	LEAQ  tails<>(SB), R10
	XORL  R11, R11

	BROADCAST(least+80(FP), X0, Y0)
	VMOVDQU Y0, 0(SP)
	BROADCAST(most+88(FP), X0, Y0)
	VMOVDQU Y0, 32(SP)
	BROADCAST($100000000, X0, Y0)
	VMOVDQU Y0, 64(SP)
	BROADCAST($const_declined, X0, Y0)
	VMOVDQU Y0, 96(SP)
	VPXOR   Y8, Y8, Y8
	BROADCAST($0x0001271000012710, X9, Y9)   // 10000, 1
	BROADCAST($0x0001006400010064, X10, Y10) // 100, 1
	BROADCAST($0x010a010a010a010a, X11, Y11) // 10, 1
	BROADCAST($0x0909090909090909, X12, Y12)
	BROADCAST($0x3030303030303030, X13, Y13) // '0'
	BROADCAST($0x2d2d2d2d2d2d2d2d, X14, Y14) // '-'
	VBROADCASTI128 lastByte<>(SB), Y15
	JMP            more

loop:
	LOCATE
	VMOVDQU     (SI)(AX*1), X0
	VMOVDQU     (R10)(CX*1), X1
	LOCATE
	VMOVDQU     (SI)(AX*1), X3
	VMOVDQU     (R10)(CX*1), X4
	LOCATE
	VINSERTI128 $1, (SI)(AX*1), Y0, Y0
	VINSERTI128 $1, (R10)(CX*1), Y1, Y1
	LOCATE
	VINSERTI128 $1, (SI)(AX*1), Y3, Y3
	VINSERTI128 $1, (R10)(CX*1), Y4, Y4
	DIGITS(Y0, Y1, Y2)
	DIGITS(Y3, Y4, Y5)

	// Packing leaves eight bytes for each cell, in their order.
	VPACKUSDW Y3, Y0, Y0
	VPACKSSWB Y4, Y1, Y1
	VPACKSSWB Y5, Y2, Y2
	VPMADDWD  Y9, Y0, Y0
	VPSRLQ    $32, Y0, Y3
	VPMULUDQ  64(SP), Y0, Y0
	VPADDQ    Y3, Y0, Y0
	VPCMPEQQ  Y8, Y1, Y1     // -1 without a minus
	VPXOR     Y1, Y0, Y0
	VPSUBQ    Y0, Y1, Y0

	VMOVDQU   0(SP), Y3
	VPCMPGTQ  Y0, Y3, Y3
	VPCMPGTQ  32(SP), Y0, Y4
	VPOR      Y3, Y2, Y2
	VPOR      Y4, Y2, Y2
	VPCMPEQQ  Y8, Y2, Y2     // -1 if all is well
	VMOVDQU   96(SP), Y3
	VBLENDVPD Y2, Y0, Y3, Y0
	VMOVDQU   Y0, (DI)
	VMOVMSKPD Y2, AX
	XORL      $15, AX
	ORL       AX, R11
	ADDQ      $32, DI

more:
	SUBQ $4, DX
	JGE  loop

	TESTL R11, R11
	SETEQ all+96(FP)
	VZEROUPPER
	RET

// What joins pairs of digits, from the hour on, into minutes of the day, seconds, and 4 + 2 digits of the fraction.
DATA pairWeights<>+0(SB)/8, $0x000000010001003c
DATA pairWeights<>+8(SB)/8, $0x0000000100010064
GLOBL pairWeights<>(SB), RODATA|NOPTR, $16

// func timeVectors(out []int64, data []byte, cells []cell, width int, shape *timeShape) int
TEXT ·timeVectors(SB), NOSPLIT, $0-96
	MOVQ    out_base+0(FP), DI
	MOVQ    out_len+8(FP), DX
	MOVQ    data_base+24(FP), SI
	MOVQ    data_len+32(FP), R9
	SUBQ    $const_maxTimeSize, R9       // the last start
	MOVQ    cells_base+48(FP), BX
	MOVQ  width+72(FP), R8
	IMULQ $cell__size, R8
	MOVQ    shape+80(FP), CX
	VMOVDQU timeShape_least(CX), Y8
	VMOVDQU timeShape_span(CX), Y9
	VMOVDQU timeShape_digits(CX), X10
	MOVQ    timeShape_size(CX), R10
	MOVQ    timeShape_midnight(CX), R11
	BROADCAST($0x3030303030303030, X11, X11) // '0'
	BROADCAST($0x010a010a010a010a, X12, X12) // 10, 1
	VMOVDQU pairWeights<>(SB), X13
	XORL    R12, R12
	JMP     more
	PCALIGN $64

loop:
	MOVL     cell_start(BX), AX
	MOVL     cell_end(BX), CX
	SUBL     AX, CX
	CMPL     CX, R10
	JNE      done
	CMPQ     AX, R9
	JGT      done
	VMOVDQU  (SI)(AX*1), Y0
	VPSUBB   Y8, Y0, Y0
	VPSUBUSB Y9, Y0, Y0
	VPTEST   Y0, Y0
	JNZ      done

	VPXOR      const_clockAt(SI)(AX*1), X11, X0
	VPSHUFB    X10, X0, X0
	VPMADDUBSW X12, X0, X0
	VPMADDWD   X13, X0, X0
	VPACKUSDW  X0, X0, X0
	VPMADDWD   X13, X0, X1                      // the seconds of the day, first
	VPSLLDQ    $4, X0, X0
	VPMADDWD   X13, X0, X0                      // the microseconds, third
	VMOVD      X1, AX
	VPEXTRD    $2, X0, CX
	CMPL       AX, $86400
	JCC        done
	IMUL3Q     $1000000, AX, AX
	ADDQ       R11, CX
	ADDQ       CX, AX
	MOVQ       AX, (DI)(R12*8)
	ADDQ       R8, BX
	INCQ       R12

more:
	CMPQ R12, DX
	JCS  loop

done:
	MOVQ R12, ret+88(FP)
	VZEROUPPER
	RET
