package command

import "os"

// descendants returns the children of a process, their children, and so on.
func descendants(pid int) (found []*os.Process) {
	childrenOf := childLister()
	for pids := childrenOf(pid); len(pids) > 0; pids = append(pids[1:], childrenOf(pids[0])...) {
		if p, err := os.FindProcess(pids[0]); err == nil {
			found = append(found, p)
		}
	}
	return found
}
