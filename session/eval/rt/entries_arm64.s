#include "go_asm.h"
#include "textflag.h"

// This is called as a Go function is: R26 is the closure, and R16 carries no argument.
TEXT interpreted<>(SB), NOSPLIT|NOFRAME, $0-0
	MOVD Closure_made(R26), R26
	MOVD (R26), R16
	JMP  (R16)

// There is no fast tier for this processor.
TEXT ·entries(SB), NOSPLIT, $0-16
	MOVD $interpreted<>(SB), R0
	MOVD R0, interpreted+0(FP)
	MOVD R0, native+8(FP)
	RET
