package main

import (
	"strings"
	"testing"
)

func TestTheTableOfKernels(t *testing.T) {
	var times samples
	times.parse("C scan\t0.002\nat once scan\t0.008\nsettled scan\t0.001\nsettled scan\t0.001\nsettled scan\t0.5\n" +
		"C cut short\t0.001\n" +
		"C merge\t0.004\nat once merge\t0.004\nsettled merge\t0.005\n")
	const want = `
| Kernel | CUDA C | Go's speed at once | Go's speed, settled |
|---|---|---|---|
| scan | 2 ms | 0.25x | 2.00x |
| merge | 4 ms | 1.00x | 0.80x |
| **Geometric mean of 2** | | 0.50x | 1.26x |
| **Worst** | | 0.25x (scan) | 0.80x (merge) |
`
	var got strings.Builder
	if printKernels(&got, &times); got.String() != want {
		t.Errorf("got:%s\nwant:%s", &got, want)
	}
}
