package driver

import (
	"runtime"
	"slices"
	"testing"

	"golang.org/x/sys/unix"
)

func TestCPUs(t *testing.T) {
	for list, want := range map[string]CPUs{"0-2,8": {0, 1, 2, 8}, "": nil, "1-": nil, "0-999999999": nil} {
		if got := ParseCPUs(list); !slices.Equal(got, want) {
			t.Errorf("%q: %v", list, got)
		}
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	allowed := func() (set unix.CPUSet) {
		if err := unix.SchedGetaffinity(0, &set); err != nil {
			t.Fatal(err)
		}
		return set
	}
	before, first := allowed(), 0
	for !before.IsSet(first) {
		first++
	}
	leave := CPUs{first, maxCPUs - 1}.Enter()
	inside := allowed()
	if leave(); inside.Count() != 1 || !inside.IsSet(first) || allowed() != before {
		t.Error(before, inside, allowed())
	}
}
