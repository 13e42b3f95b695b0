//go:build !purego

#include "textflag.h"

// MARK replaces each byte of v that is in the set with its bit, and any other with 0.
#define MARK(v) \
	VORR  v, V20.B16, V20.B16    \
	VCMEQ v, V16.B16, V4.B16     \
	VCMEQ v, V17.B16, V5.B16     \
	VUMAX v, V18.B16, V6.B16     \
	VCMEQ v, V6.B16, V6.B16      \ // not below
	VORR  V5.B16, V4.B16, V4.B16 \
	VBIF  V6.B16, V19.B16, V4.B16 \
	VAND  V19.B16, V4.B16, v

// func markNEON(m, data *byte, blocks int, set markSet) uint64
TEXT ·markNEON(SB), NOSPLIT, $0-40
	MOVD  m+0(FP), R0
	MOVD  data+8(FP), R1
	MOVD  blocks+16(FP), R2
	MOVBU set_a+24(FP), R3
	VDUP  R3, V16.B16
	MOVBU set_b+25(FP), R3
	VDUP  R3, V17.B16
	MOVBU set_below+26(FP), R3
	VDUP  R3, V18.B16
	MOVD  $0x8040201008040201, R3
	VDUP  R3, V19.D2
	VEOR  V20.B16, V20.B16, V20.B16

loop:
	VLD1.P 64(R1), [V0.B16, V1.B16, V2.B16, V3.B16]
	MARK(V0.B16)
	MARK(V1.B16)
	MARK(V2.B16)
	MARK(V3.B16)

	// Adding neighbours three times gathers the bits of eight bytes in one.
	VADDP  V1.B16, V0.B16, V0.B16
	VADDP  V3.B16, V2.B16, V2.B16
	VADDP  V2.B16, V0.B16, V0.B16
	VADDP  V0.B16, V0.B16, V0.B16
	VST1.P [V0.B8], 8(R0)
	SUBS   $1, R2
	BNE    loop

	VMOV V20.D[0], R3
	VMOV V20.D[1], R4
	ORR  R4, R3
	MOVD R3, ret+32(FP)
	RET
