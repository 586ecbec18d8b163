package kernel

import (
	"fmt"
	"strings"
)

// This file prints the statements by which a thread reaches other threads, or the host.

func (p *printer) report(r *Report) {
	if r.Unchecked {
		return
	}
	p.program.Reports = true
	m := p.kernel.Messages[r.Message]
	args := []string{"status", "kernel_id", fmt.Sprint(r.Message)}
	for _, v := range r.Values {
		if v.Type.IsFloat() {
			v = operation(Bitcast, v.Type.unsigned(), v)
		}
		args = append(args, p.bare(v))
	}
	text := p.reporter(m.Fatal, len(r.Values)) + "(" + strings.Join(args, ", ") + ");"
	if m.Fatal && r.instead == nil {
		text = p.jumpToFailure(args[2:])
	} else if m.Fatal {
		stop := r.instead[0].(*Assign)
		text += fmt.Sprintf(" %s = %s; %s", p.bare(stop.Place), p.bare(stop.Value), p.exit(r.instead[1].(*Exit).From))
	}
	if r.When == nil {
		p.line("%s", text)
	} else {
		p.line("if (%s) { %s }", p.bare(r.When), text)
	}
}

// reporter returns the function that records a message with n values in the status words.
func (p *printer) reporter(fatal bool, n int) string {
	d, global := p.dialect, p.dialect.spaces[Global]
	name, params, stores := fmt.Sprint("print", n), "", "\trecord[0] = (u64)kernel_id << 32 | message;\n"
	for i := range n {
		params += fmt.Sprint(", u64 v", i)
		stores += fmt.Sprintf("\trecord[%d] = v%d;\n", i+1, i)
	}
	body := fmt.Sprintf("\tif (*(volatile %[1]su32 *)&status[%[2]d] > %[3]d) return;\n"+
		"\tu32 at = %[4]s((%[1]su32 *)&status[%[2]d], %[5]dU);\n"+
		"\tif (at > %[3]d) return;\n\t%[1]su64 *record = status + %[6]d + at;\n",
		global, StatusUsed, LogWords, d.atomics["Add u32"], n+1, StatusLog)
	if fatal {
		name = fmt.Sprint("fail", n)
		body = fmt.Sprintf("\tif (%s((%su32 *)&status[%d], 0U, 1U)) return;\n", d.atomics["CAS u32"], global, StatusFailed)
		for i, group := range []int{BlockIdx, ThreadIdx} {
			body += fmt.Sprintf("\tstatus[%d] = %s; status[%d] = %s; status[%d] = %s;\n", StatusPlace+3*i, p.coordinate(group),
				StatusPlace+3*i+1, p.coordinate(group+1), StatusPlace+3*i+2, p.coordinate(group+2))
		}
		body += fmt.Sprintf("\t%su64 *record = status + %d;\n", global, StatusFault)
	}
	if d.notify != "" {
		stores += "\t" + d.notify + "\n"
	}
	p.helper(fmt.Sprintf("%s void %s(%su64 *status, u32 kernel_id, u32 message%s) {\n%s%s}", d.helper, name, global, params, body, stores))
	return name
}

func (p *printer) atomic(a *Atomic) {
	t, word := a.Result.Type, a.Result.Type.unsigned()
	p.program.Atomics64 = p.program.Atomics64 || t.Size == 8
	space := p.dialect.spaces[a.Args[0].Space()]
	name, as := p.dialect.atomics[a.Op+" "+p.typeName(t)], t
	if name == "" && t.IsInteger() && a.Op != "Min" && a.Op != "Max" {
		name, as = p.dialect.atomics[a.Op+" "+p.typeName(word)], word
	} else if name == "" {
		name = p.atomicLoop(a.Op, t, space)
	}
	args := []string{p.bare(a.Args[0])}
	if as != t {
		args[0] = fmt.Sprintf("(%s%s *)%s", space, p.typeName(as), p.operand(a.Args[0]))
	}
	for _, arg := range a.Args[1:] {
		args = append(args, p.bare(convert(as, arg)))
	}
	p.line("%s = %s(%s);", p.name(a.Result), name, strings.Join(args, ", "))
}

// atomicLoop returns a function that does what the dialect has no instruction for, by compare and swap.
func (p *printer) atomicLoop(op string, t *Type, space string) string {
	value, word := p.typeName(t), p.typeName(t.unsigned())
	name := fmt.Sprintf("atomic%s_%s%s", op, value, strings.TrimSpace(strings.Replace(space, "__", "_", 1)))
	update := map[string]string{
		"Add": "old + v", "Min": "v < old || v != v ? v : old", "Max": "v > old || v != v ? v : old",
		"Swap": "v", "CAS": "old == expected ? v : old",
	}[op]
	fromBits, toBits, extra := "("+value+")seen", "("+word+")("+update+")", ""
	if t.IsFloat() {
		fromBits, toBits = p.bitcast(t.unsigned(), t, "seen"), p.bitcast(t, t.unsigned(), update)
	}
	if op == "CAS" {
		extra = value + " expected, "
	}
	p.helper(fmt.Sprintf(`%[1]s %[2]s %[3]s(%[4]s%[2]s *p, %[5]s%[2]s v) {
	for (%[6]s seen = *(volatile %[4]s%[6]s *)p;;) {
		%[2]s old = %[7]s;
		%[6]s found = %[9]s((%[4]s%[6]s *)p, seen, %[8]s);
		if (found == seen) return old;
		seen = found;
	}
}`, p.dialect.helper, value, name, space, extra, word, fromBits, toBits, p.dialect.atomics["CAS "+word]))
	return name
}

func (p *printer) warp(w *Warp) {
	if !p.dialect.warp && p.err == nil {
		p.err = &Error{w.Pos, "gpu." + w.Op + " is not supported in OpenCL, which has no warps: exchange values through gpu.Shared"}
	}
	if w.Op == "Ballot" {
		p.line("%s = __ballot_sync(~0U, %s);", p.name(w.Result), p.bare(w.Args[0]))
		return
	}
	p.helper(`// A thread keeps its own value if the other does not exist or has ended.
template <class T> static __device__ T shuffle(T v, i64 by, bool down) {
	u64 lane = (threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z)) % 32;
	u64 from = (u64)by > 31 ? 32 : down ? lane + by : lane ^ by;
	u32 present = __ballot_sync(~0U, 1);
	T other = __shfl_sync(present, v, (i32)from);
	return from < 32 && present >> from & 1 ? other : v;
}`)
	p.line("%s = shuffle<%s>(%s, %s, %t);", p.name(w.Result), p.typeName(w.Result.Type), p.bare(w.Args[0]), p.bare(w.Args[1]), w.Op == "ShuffleDown")
}
