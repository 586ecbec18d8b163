package kernel

import "slices"

// In OpenCL every thread of a block must reach every barrier: on PoCL, one that
// returns early corrupts memory. So where a Go thread would jump past a barrier,
// here it notes where it is going, and walks there doing nothing but the barriers.
type lockstep struct {
	skipping *Expr          // the number of the block whose end the thread is heading for, or 0
	numbers  map[*Block]int // of the blocks that hold barriers
	next     int
	votes    *Var // shared, for loops
	round    *Expr
	hasVoted bool
}

// keepInLockstep rewrites a kernel that has barriers.
func keepInLockstep(k *lowering) {
	if !hasBarrier(k.Body) {
		return
	}
	word := Scalar(Uint32)
	l := &lockstep{
		skipping: Use(&Var{Name: "skipping", Type: word}), round: Use(&Var{Name: "round", Type: word}),
		numbers: map[*Block]int{k.Body: 1}, next: 1, votes: &Var{Name: "votes", Type: ArrayOf(2, word), Shared: true},
	}
	start, body := []Stmt{l.set(0)}, l.list(k.Body.Body)
	if l.hasVoted {
		k.Shared = append(k.Shared, l.votes)
		start = slices.Concat(start, k.zeroVariable(l.votes), []Stmt{&Barrier{}, &Assign{Place: l.round, Value: Constant(word, 0)}})
	}
	k.Body.Body = slices.Concat(start, body)
}

func hasBarrier(s Stmt) bool { return Has[*Barrier](s) }

func (l *lockstep) is(n int) *Expr {
	return Binary(Eq, l.skipping, Constant(l.skipping.Type, uint64(n)))
}
func (l *lockstep) set(n int) Stmt {
	return &Assign{Place: l.skipping, Value: Constant(l.skipping.Type, uint64(n))}
}

func (l *lockstep) change(from, to int) Stmt { return &If{Cond: l.is(from), Then: []Stmt{l.set(to)}} }

func (l *lockstep) number() int {
	l.next++
	return l.next
}

func (l *lockstep) list(list []Stmt) (out []Stmt) {
	for len(list) > 0 {
		n := slices.IndexFunc(list, hasBarrier)
		if n < 0 {
			n = len(list)
		}
		if n == 0 {
			out, list = append(out, l.withBarrier(list[0])...), list[1:]
			continue
		}
		stretch := &Block{}
		stretch.Body = l.redirect(list[:n], stretch, map[*Block]*Block{})
		out, list = append(out, &If{Cond: l.is(0), Then: []Stmt{stretch}}), list[n:]
	}
	return out
}

func (l *lockstep) withBarrier(s Stmt) []Stmt {
	switch s := s.(type) {
	case *If:
		toElse, toEnd := l.number(), l.number()
		return slices.Concat(
			[]Stmt{&If{Cond: l.is(0), Then: []Stmt{&If{Cond: Negation(s.Cond), Then: []Stmt{l.set(toElse)}}}}},
			l.list(s.Then), []Stmt{l.change(0, toEnd), l.change(toElse, 0)}, l.list(s.Else), []Stmt{l.change(toEnd, 0)})
	case *Block:
		l.numbers[s] = l.number()
		body := l.list(s.Body)
		if s.Loop {
			loop := &Block{Loop: true}
			loop.Body = slices.Concat(body, l.vote(loop))
			body = []Stmt{loop}
		}
		return append(body, l.change(l.numbers[s], 0))
	}
	return []Stmt{s}
}

// vote leaves loop once no thread is still in it. Rounds alternate between two words, so one barrier is enough.
func (l *lockstep) vote(loop *Block) []Stmt {
	l.hasVoted = true
	one := Constant(l.round.Type, 1)
	ballot := Operation(Element, l.round.Type, Use(l.votes), Binary(And, l.round, one))
	return []Stmt{
		&Assign{Place: l.round, Value: Binary(Add, l.round, one)},
		&If{Cond: l.is(0), Then: []Stmt{&Assign{Place: ballot, Value: l.round}}},
		&Barrier{},
		&If{Cond: Binary(Ne, ballot, l.round), Then: []Stmt{&Exit{loop}}},
	}
}

// redirect copies statements that have no barrier, turning jumps out of them into jumps to the end of stretch.
func (l *lockstep) redirect(list []Stmt, stretch *Block, copies map[*Block]*Block) (out []Stmt) {
	for _, s := range list {
		switch s := s.(type) {
		case *If:
			out = append(out, &If{s.Cond, l.redirect(s.Then, stretch, copies), l.redirect(s.Else, stretch, copies)})
		case *Block:
			copies[s] = new(*s)
			copies[s].Body = l.redirect(s.Body, stretch, copies)
			out = append(out, copies[s])
		case *Exit:
			if inside := copies[s.From]; inside != nil {
				out = append(out, &Exit{inside})
			} else {
				out = append(out, l.set(l.numbers[s.From]), &Exit{stretch})
			}
		default:
			out = append(out, s)
		}
	}
	return out
}
