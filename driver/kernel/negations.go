package kernel

import (
	"strings"

	"github.com/gpush/gpush/internal/lazy"
)

// NVIDIA's assembler gets three kinds of negation wrong. It drops one whose result goes into a three-way minimum or maximum, it
// does not wrap one of 16 bits, and before version 12.2 it takes the sign of one of 64 bits from the high half alone. Each can
// arise inside the compiler, from 0 - x in an unrolled loop or an if that picks the lesser value, so the source does not show them.
// A kernel's PTX is searched instead, and the few that have one are compiled again with every possible negation hidden.
//
// NVIDIA's compiler also takes "if x < 0 { x = -x }" to give a number that is never negative, which is wrong for the least integer.
// That leaves no trace in the PTX, so a negation that is plainly written, and may wrap, is always hidden.

var (
	ptxInstruction = lazy.Regexp(`(?m)^\s*(?:@!?%\w+\s+)?(\w+)\.([\w.]+)\s+(%\w+),([^;]*);`)
	ptxOperand     = lazy.Regexp(`[^,\s]+`)
)

// MayLoseNegation reports whether NVIDIA's assembler may get ptx wrong. If so, the kernel needs Options.HideNegations.
func MayLoseNegation(ptx string) bool {
	var negated []string
	copies, compared := map[string][]string{}, map[string]bool{}
	for _, match := range ptxInstruction().FindAllStringSubmatch(ptx, -1) {
		name, types, result, operands := match[1], match[2], match[3], ptxOperand().FindAllString(match[4], -1)
		if strings.Contains(types, "f") || len(operands) == 0 {
			continue
		}
		negates := name == "neg" || name == "sub" && operands[0] == "0" || name == "mul" && operands[len(operands)-1] == "-1"
		switch {
		case (negates || name == "abs") && strings.HasSuffix(types, "16"):
			return true
		case negates:
			negated = append(negated, result)
		case name == "mov" || name == "cvt":
			copies[operands[0]] = append(copies[operands[0]], result)
		case (name == "min" || name == "max") && !strings.HasSuffix(types, "64"), name == "setp" && strings.HasSuffix(types, "s64") && isOrder(types):
			for _, operand := range operands {
				compared[operand] = true
			}
		}
	}
	for i := 0; i < len(negated); i++ {
		register := negated[i]
		if compared[register] {
			return true
		}
		negated = append(negated, copies[register]...)
		delete(copies, register)
	}
	return false
}

func isOrder(comparison string) bool { return comparison[0] == 'l' || comparison[0] == 'g' }

// isNegation reports whether e is -x, however that is spelled.
func isNegation(e *Expr) bool {
	is := func(arg int, n int64) bool {
		return e.Args[arg].Op == Const && e.Args[arg].Bits == e.Type.Wrap(uint64(n))
	}
	switch e.Op {
	case Sub:
		return is(0, 0)
	case Mul:
		return is(0, -1) || is(1, -1)
	case Add:
		return e.Args[0].Op == Xor && is(1, 1)
	}
	return e.Op == Neg
}

// hideNegations makes negations opaque, and if it is asked to, every result that a compiler could turn into one.
func hideNegations(l *lowering) {
	word := Scalar(Int32)
	rewriteExprs(l.Body.Body, func(e *Expr) *Expr {
		mayNegate := e.Op == Neg || e.Op == Sub || e.Op == Mul || e.Op == Xor || e.Op == Div
		mayNegate = mayNegate || e.Op == Add && e.Type.Size < 4 // x+y == 0 becomes x == -y
		isHidden := e.Type.IsInteger() && (isNegation(e) && !e.Exact || mayNegate && l.HideNegations)
		switch {
		case !isHidden:
			return e
		case e.Type.Size < 4: // the compiler must not find an operation on 16 bits, so this one has 32
			wide := Operation(e.Op, word, mapped(e.Args, func(arg *Expr) *Expr { return Conversion(word, arg) })...)
			return Conversion(e.Type, Operation(Opaque, word, wide))
		}
		return Operation(Opaque, e.Type, e)
	})
}
