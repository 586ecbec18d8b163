#include "go_asm.h"
#include "textflag.h"

// These are called as Go functions are: DX is the closure, R14 the goroutine, and R12 and R13 carry no argument.

TEXT interpreted<>(SB), NOSPLIT|NOFRAME, $0-0
	MOVQ Closure_made(DX), DX
	MOVQ (DX), R12
	JMP  R12

// Machine code may run only on a goroutine that the machine knows. The adapter sees to the others.
TEXT native<>(SB), NOSPLIT|NOFRAME, $0-0
	MOVQ  R14, R12
	SHRQ  $const_recentShift, R12
	ANDQ  $(const_recentCount-1), R12
	LEAQ  ·recent(SB), R13
	MOVQ  (R13)(R12*8), R13
	MOVQ  Closure_routine(DX), R12
	TESTQ R13, R13
	JZ    unknown
	CMPQ  R14, goroutine_id(R13)
	JNE   unknown
	MOVQ  goroutine_span(R13), R13
	MOVQ  linkage_entries(R12)(R13*8), R12
	JMP   R12

unknown:
	MOVQ linkage_adapter(R12), R12
	JMP  R12

TEXT ·entries(SB), NOSPLIT, $0-16
	LEAQ interpreted<>(SB), AX
	MOVQ AX, interpreted+0(FP)
	LEAQ native<>(SB), AX
	MOVQ AX, native+8(FP)
	RET
