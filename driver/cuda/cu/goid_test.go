package cu

import (
	"fmt"
	"runtime/debug"
	"testing"

	"github.com/petermattis/goid"
)

// Package goid reads a private field of the runtime. Stacks of contexts are kept by what it returns.
func TestGoidIsTheRuntimesNumber(t *testing.T) {
	var want int64
	if _, err := fmt.Sscanf(string(debug.Stack()), "goroutine %d", &want); err != nil || goid.Get() != want {
		t.Errorf("got %d, want %d (%v)", goid.Get(), want, err)
	}
}
