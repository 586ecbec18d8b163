// Defer, recover, iterators, select, and the order of evaluation.
package main

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"runtime"
	"slices"
	"strings"
	"sync"
)

func try(name string, f func()) {
	defer func() {
		r := recover()
		_, fromRuntime := r.(runtime.Error)
		fmt.Println(name, r, fromRuntime)
	}()
	f()
}

type catcher struct{}

func (catcher) catch() { fmt.Println("method caught", recover()) }

func tooDeep() { fmt.Println("too deep:", recover()) }

func replaced() (result int) {
	defer func() { result += recover().(int) }()
	defer func() { panic(recover().(int) * 10) }()
	defer func() { tooDeep() }()
	result = 1
	panic(2)
}

func count(n int) iter.Seq[int] {
	return func(yield func(int) bool) {
		defer fmt.Println("iterator done")
		for i := 0; i < n && yield(i); i++ {
		}
	}
}

func deferInLoop() (n int) {
	for i := range count(3) {
		defer func() { n = n*10 + i }()
	}
	return 9
}

func fill(p *int) error { *p = 5; return nil }

func lateRead() (int, error) {
	var x int
	return x, fill(&x)
}

type item struct {
	name string
	big  [100]int
}

func main() {
	fmt.Println(replaced(), deferInLoop())
	fmt.Println(lateRead())
	func() { defer any(catcher{}).(interface{ catch() }).catch(); panic("p") }()

	var p *item
	var m map[string]int
	var f func()
	s, i := []int{1, 2}, -1
	try("nil", func() { p.big[3] = 1 })
	try("map", func() { m["a"]++ })
	try("func", func() { f() })
	try("index", func() { s[i]++ })
	try("slice", func() { _ = s[2 : 2+i] })
	try("string", func() { _ = "ab"[:2-i] })
	try("array", func() { _ = [3]int(s) })
	try("make", func() { _ = make([]int, i) })
	try("assert", func() { _ = any(s).(fmt.Stringer) })
	try("hash", func() { _ = map[any]int{}[s] })
	try("close", func() { c := make(chan int); close(c); c <- 1 })
	try("panic", func() { panic(nil) })

	next, stop := iter.Pull(count(5))
	fmt.Println(next())
	fmt.Println(next())
	stop()
	items := map[string]item{"b": {name: "b"}, "a": {name: "a"}}
	sorted := slices.SortedFunc(maps.Values(maps.Clone(items)), func(a, b item) int { return cmp.Compare(a.name, b.name) })
	fmt.Println(sorted[0].name, items["b"].big[99], slices.Collect(strings.SplitSeq("x,y", ",")), slices.Collect(slices.Chunk([]uint8{1, 2, 3}, 2)))

	in, out, wg := make(chan int), make(chan string, 1), sync.WaitGroup{}
	wg.Go(func() { defer close(in); in <- 1; runtime.Goexit() })
	for open := true; open; {
		select {
		case v, ok := <-in:
			fmt.Println(v, ok)
			open = ok
		case <-(chan int)(nil):
		}
	}
	wg.Wait()
	for range 2 {
		select {
		case out <- "sent":
		default:
			fmt.Println(<-out)
		}
	}
}
