package command

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
)

// childLister looks at the processes that there are now. One that cannot be read has ended.
func childLister() func(parent int) []int {
	children := map[int][]int{}
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		stat, _ := os.ReadFile("/proc/" + entry.Name() + "/stat")
		afterName := stat[bytes.LastIndexByte(stat, ')')+1:] // the name may hold anything
		var state string
		var parent int
		if _, err := fmt.Sscan(string(afterName), &state, &parent); err == nil {
			children[parent] = append(children[parent], pid)
		}
	}
	return func(parent int) []int { return children[parent] }
}
