//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// Offsets count from the window's start. Nothing is read more than windowSlack past its end:
// each step and each loop starts inside it, and the list ends in offsets that are outside.
#define TEXT0 SI  // the window's text
#define AT    DX  // the offset reached
#define MARK  BX  // the list's first entry from AT on
#define STEP  R8
#define LIMIT R9
#define ROW   DI
#define START R10 // of the value
#define END   R11
#define KIND  R12
#define ROWS  R13
#define M     R14

// COMPARE leaves the flags at zero if the text in Y0 starts with the step's.
#define COMPARE \
	VPCMPEQB  step_text(STEP), Y0, Y1 \
	VPMOVMSKB Y1, AX                  \
	ANDNL     step_mask(STEP), AX, AX

// STORE fills the step's cell, whose offset is in AX, as lead.put does.
#define STORE \
	MOVBLZX step_exact(STEP), CX          \
	CMPB    CX, cell_exact(ROW)(AX*1)     \
	JCS     next                          \
	ADDL    markList_base(M), START        \
	ADDL    markList_base(M), END          \
	MOVL    START, cell_start(ROW)(AX*1)  \
	MOVL    END, cell_end(ROW)(AX*1)      \
	MOVB    KIND, cell_kind(ROW)(AX*1)    \
	MOVB    CX, cell_exact(ROW)(AX*1)

// func matchVectors(m *matcher, cells []cell, starts []int32) int
TEXT ·matchVectors(SB), NOSPLIT, $8-64
	MOVQ         m+0(FP), M
	MOVQ         cells_base+8(FP), ROW
	MOVQ         matcher_text(M), TEXT0
	MOVQ         markList_at(M), AT
	MOVQ         markList_limit(M), LIMIT
	MOVQ         markList_passed(M), AX
	LEAQ         markList_list(M)(AX*2), MARK
	XORL         ROWS, ROWS
	MOVL         $0x46, AX                   // takes '9' to the greatest signed byte
	VMOVD        AX, X2
	VPBROADCASTB X2, Y2
	MOVL         $0x76, AX                   // and '0' to this
	VMOVD        AX, X3
	VPBROADCASTB X3, Y3

record:
	LEAQ -const_spareTries(AT), AX
	MOVQ AX, tries-8(SP)
	MOVQ (matcher_grammar+grammar_root+step_inner)(M), STEP
	JMP  step
	PCALIGN $64

next:
	MOVQ step_next(STEP), STEP

step:
	CMPQ    AT, LIMIT
	JCC     stop
	VMOVDQU (TEXT0)(AT*1), Y0
	PREFETCHT0 512(TEXT0)(AT*1)
	COMPARE
	JNZ     unexpected

matched:
	ADDQ step_size(STEP), AT
	ADDQ step_marks(STEP), MARK
	CMPB step_then(STEP), $const_aValue
	JNE  notValue

value:
	MOVBLZX (TEXT0)(AT*1), CX
	CMPL    CX, $'"'
	JNE     notString
	LEAQ    1(AT), START
	MOVL    $const_stringCell, KIND

inString:
	MOVWLZX 2(MARK), END
	CMPB    (TEXT0)(END*1), $'"'
	JNE     escape
	ADDQ    $4, MARK
	LEAQ    1(END), AT

store:
	MOVQ  step_cell(STEP), AX
	TESTQ AX, AX
	JMI   next
	STORE
	JMP   next

notString:
	MOVQ AT, START
	CMPL CX, $'9'
	JHI  notNumber

	// AX has a bit for each byte that is no digit, but for a minus. If the number is longer than
	// that shows, no step will match after it.
	VPADDB    (TEXT0)(AT*1), Y2, Y1
	VPCMPGTB  Y1, Y3, Y1
	VPMOVMSKB Y1, AX
	XORL      KIND, KIND
	CMPL      CX, $'-'
	SETEQ     KIND
	XORL      KIND, AX
	TZCNTL    AX, END
	CMPL      END, KIND
	JLS       noDigit
	LEAQ      (AT)(KIND*1), CX
	ADDQ      AT, END
	MOVBLZX   (TEXT0)(CX*1), KIND
	INCQ      CX
	CMPL      KIND, $'0'
	CMOVQNE   END, CX
	CMPQ      CX, END                // a zero must be the only digit
	JNE       stop
	MOVBLZX   (TEXT0)(END*1), CX
	CMPL      CX, $','
	JNE       fraction

number:
	// The list mostly has the same end sooner, and then the next member need not wait for this one.
	MOVL    $const_numberCell, KIND
	MOVWLZX (MARK), AT
	SUBQ    step_gap(STEP), AT
	CMPQ    AT, END
	JEQ     store
	MOVQ    END, AT
	JMP     store

fraction:
	CMPL    CX, $'.'
	JNE     exponent
	LEAQ    1(END), CX
	BLSRL   AX, AX
	TZCNTL  AX, END
	ADDQ    AT, END
	CMPQ    END, CX
	JLS     stop
	MOVBLZX (TEXT0)(END*1), CX

exponent:
	ORL     $0x20, CX
	CMPL    CX, $'e'
	JNE     number
	BLSRL   AX, AX
	MOVBLZX 1(TEXT0)(END*1), CX
	SUBL    $'+', CX
	TESTL   $~2, CX             // '+' or '-'
	JNZ     power
	BLSRL   AX, AX
	INCQ    END

power:
	// One to three digits: jsonScanner.number takes note of more.
	LEAQ   2(END), CX
	TZCNTL AX, END
	ADDQ   AT, END
	NEGQ   CX
	ADDQ   END, CX
	CMPQ   CX, $2
	JLS    number
	JMP    stop

noDigit:
	CMPL CX, $' '
	JNE  stop
	INCQ AT
	CMPQ AT, LIMIT
	JCS  value
	JMP  stop

notNumber:
	MOVL (TEXT0)(AT*1), AX
	CMPL AX, $0x6c6c756e // null
	JEQ  null
	CMPL CX, $'{'
	JEQ  open
	CMPL CX, $'['
	JEQ  array

	// Which of the two it is cannot be predicted.
	XORL    END, END
	CMPL    CX, $'f'
	SETEQ   END
	MOVL    $0x65757274, CX   // true
	MOVL    $0x65736c61, KIND // alse
	CMOVLEQ KIND, CX
	ADDQ    AT, END
	CMPL    CX, (TEXT0)(END*1)
	JNE     stop
	ADDQ    $4, END
	MOVQ    END, AT
	MOVL    $const_boolCell, KIND
	JMP     store

null:
	ADDQ $4, AT
	MOVQ AT, END
	MOVL $const_nullCell, KIND
	JMP  store

array:
	CMPB 1(TEXT0)(AT*1), $']'
	JNE  open
	ADDQ $2, AT
	JMP  nested

open:
	MOVQ AT, step_opened(STEP)
	MOVQ step_inner(STEP), STEP
	JMP  step

notValue:
	CMPB step_then(STEP), $const_endOfRecord
	JEQ  endOfRecord
	CMPB step_then(STEP), $const_moreText
	JEQ  next
	CMPB step_then(STEP), $const_endOfValue
	JNE  stop
	MOVQ step_parent(STEP), STEP
	MOVQ step_opened(STEP), START

nested:
	MOVQ AT, END
	MOVL $const_nestedCell, KIND
	JMP  store

endOfRecord:
	CMPB matcher_lines(M), $0
	JEQ  accept

endOfLine:
	MOVBLZX (TEXT0)(AT*1), CX
	INCQ    AT
	CMPL    CX, $'\n'
	JNE     trailing
	ADDQ    $2, MARK

accept:
	CMPQ AT, LIMIT
	JHI  stop
	MOVQ markList_at(M), AX
	ADDQ markList_base(M), AX
	MOVQ starts_base+32(FP), CX
	MOVL AX, (CX)(ROWS*4)
	MOVQ AT, markList_at(M)
	LEAQ markList_list(M), CX
	MOVQ MARK, AX
	SUBQ CX, AX
	SHRQ $1, AX
	MOVQ AX, markList_passed(M)
	ADDQ matcher_rowSize(M), ROW
	INCQ ROWS
	CMPQ ROWS, starts_len+40(FP)
	JCS  record

stop:
	MOVQ AT, matcher_stopped(M)
	MOVQ ROWS, ret+56(FP)
	VZEROUPPER
	RET

trailing:
	CMPQ AT, LIMIT
	JCC  stop
	CMPL CX, $' '
	JEQ  endOfLine
	ADDQ $2, MARK
	CMPL CX, $'\r'
	JEQ  endOfLine
	JMP  stop

unexpected:
	// Go round the ring once, unless the record has had more tries than bytes.
	MOVQ STEP, START
	MOVQ tries-8(SP), END

sibling:
	MOVQ step_sibling(STEP), STEP
	CMPQ STEP, START
	JEQ  stop
	INCQ END
	COMPARE
	JNZ  sibling
	MOVQ END, tries-8(SP)
	CMPQ END, AT
	JLT  matched
	JMP  stop

escape:
	MOVQ    END, AT
	CMPQ    AT, LIMIT
	JCC     stop
	CMPB    (TEXT0)(AT*1), $'\\'
	JNE     stop
	MOVL    $const_escapedCell, KIND
	MOVBLZX 1(TEXT0)(AT*1), CX
	ADDQ    $2, MARK
	CMPL    CX, $'u'
	JEQ     unicode
	LEAQ    ·unescaped(SB), AX
	CMPB    (AX)(CX*1), $0
	JEQ     stop

	// An escaped quote or backslash is the next mark itself.
	MOVWLZX 2(MARK), AX
	INCQ    AT
	LEAQ    2(MARK), CX
	CMPQ    AX, AT
	CMOVQEQ CX, MARK
	JMP     inString

unicode:
	LEAQ    ·hexDigits(SB), AX
	MOVBLZX 2(TEXT0)(AT*1), CX
	MOVBLZX (AX)(CX*1), END
	MOVBLZX 3(TEXT0)(AT*1), CX
	ANDB    (AX)(CX*1), END
	MOVBLZX 4(TEXT0)(AT*1), CX
	ANDB    (AX)(CX*1), END
	MOVBLZX 5(TEXT0)(AT*1), CX
	ANDB    (AX)(CX*1), END
	JNZ     inString
	JMP     stop
