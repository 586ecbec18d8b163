package command

import "golang.org/x/sys/unix"

// childLister looks at the processes that there are now. If it cannot, only the shell and its group are stopped.
func childLister() func(parent int) []int {
	children := map[int][]int{}
	processes, _ := unix.SysctlKinfoProcSlice("kern.proc.all")
	for _, p := range processes {
		children[int(p.Eproc.Ppid)] = append(children[int(p.Eproc.Ppid)], int(p.Proc.P_pid))
	}
	return func(parent int) []int { return children[parent] }
}
