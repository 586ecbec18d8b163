#include "textflag.h"
#include "stubs.h"

// DX is the closure register, and R12 carries no argument.
#define STUB(i) PCALIGN $16; MOVQ ·closures+8*(i)(SB), DX; MOVQ (DX), R12; JMP R12

TEXT stubs<>(SB), NOSPLIT|NOFRAME, $0-0
	STUBS

TEXT ·firstStub(SB), NOSPLIT, $0-8
	LEAQ stubs<>(SB), AX
	MOVQ AX, ret+0(FP)
	RET
