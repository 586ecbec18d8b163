// Long literals, whose constants are copied in one piece.
package main

import "fmt"

type inner struct {
	a [2]int8
	_ int
	s string
}

type outer struct {
	inner
	p *int
	v any
}

func table(n int) []outer {
	return []outer{
		{inner{[2]int8{0, -1}, 9, "a"}, nil, nil}, {inner: inner{a: [2]int8{1: int8(n)}}, p: &n, v: 0},
		{inner{[2]int8{1, -1}, 9, "b"}, nil, nil}, {inner: inner{a: [2]int8{1: int8(n)}}, p: &n, v: 1},
		{inner{[2]int8{2, -1}, 9, "c"}, nil, nil}, {inner: inner{a: [2]int8{1: int8(n)}}, p: &n, v: 2},
		{inner{[2]int8{3, -1}, 9, "d"}, nil, nil}, {inner: inner{a: [2]int8{1: int8(n)}}, p: &n, v: 3},
		{inner{[2]int8{4, -1}, 9, "e"}, nil, nil}, {inner: inner{a: [2]int8{1: int8(n)}}, p: &n, v: 4},
		{inner{[2]int8{5, -1}, 9, "f"}, nil, nil}, {inner: inner{a: [2]int8{1: int8(n)}}, p: &n, v: 5},
	}
}

func main() {
	for round := range 2 {
		numbers := []float32{0.5, 1.5, 2.5, 3.5, 4.5, 5.5, 6.5, 7.5, 8.5, 9.5, 10.5, 11.5, 12.5, 13.5, 14.5, 15.5, 16.5, 17.5, 18.5, 19.5, float32(round), 21.5, 22.5, 23.5, 24.5, 25.5, 26.5, 27.5, 28.5, 29.5, 30.5, 31.5, 32.5, 33.5, 34.5, 35.5, 40: -1}
		grid := &[...][2]uint8{{0, 7}, {1, 7}, {2, 7}, {3, 7}, {4, 7}, {5, 7}, {6, 7}, {7, 7}, {8, 7}, {9, 7}, {10, 7}, {11, 7}}
		fmt.Println(numbers, *grid)
		numbers[0], grid[1][1] = 100, 100
		for _, o := range table(round + 3) {
			fmt.Println(o.inner, o.p == nil, o.v)
		}
	}
}
