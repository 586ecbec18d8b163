#include "textflag.h"
#include "stubs.h"

// R26 is the closure register, and R16 carries no argument.
#define STUB(i) PCALIGN $32; MOVD ·closures+8*(i)(SB), R26; MOVD (R26), R16; JMP (R16)

TEXT stubs<>(SB), NOSPLIT|NOFRAME, $0-0
	STUBS

TEXT ·firstStub(SB), NOSPLIT, $0-8
	MOVD $stubs<>(SB), R0
	MOVD R0, ret+0(FP)
	RET
