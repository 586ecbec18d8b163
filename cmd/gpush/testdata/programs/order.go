// Where the language leaves the order of evaluation open, and programs rely on the compiler's.
package main

import "fmt"

type P struct{ pos int }

func (p *P) next() int { p.pos++; return p.pos }
func (p P) show(n int) { fmt.Println(p.pos, n) }

type Tok struct{ a, b int }

var g = []int{1}

func grow() int { g = append(g, 0, 0, 0); return 7 }

func main() {
	x := 1
	f := func() int { x++; return x }
	fmt.Println([]int{x, f()})
	fmt.Println([2]int{x, f()})
	fmt.Println([]Tok{{x, f()}, {x, f()}})
	fmt.Println(&Tok{x, f()})
	fmt.Println([]*Tok{{x, f()}, {x, f()}}[0])
	fmt.Println(map[int]int{x: f(), 100: x, 200: f()})
	fmt.Println([]any{x, f()})
	fmt.Println(append([]int{}, x, f()))
	p := &P{}
	fmt.Println(Tok{p.pos, p.next()})
	fmt.Println(p.pos == p.next())
	fmt.Println(p.pos, p.next())
	fmt.Println(p.pos + p.next())
	t := Tok{p.pos, p.next()}
	fmt.Println(t)
	s := []int{1, 2}
	h := func() int { s[0]++; return s[0] }
	fmt.Println(s[0]+h(), s[0], h())
	fmt.Println(s[0] == h())
	g[0] = grow()
	fmt.Println(g)
	var v P
	v.show(v.next())
	p.show(p.next())
	p.pos += p.next()
	s[0] += h()
	fmt.Println(p.pos, s)
	sum := func(xs ...int) []int { return xs }
	fmt.Println(sum(x, f()))
	fmt.Println(float64(x)+float64(f()), len(g), grow(), len(g))
}
