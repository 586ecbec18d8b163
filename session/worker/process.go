package worker

import (
	"errors"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// A process is one worker.
type process struct {
	*link[request, reply]
	command *exec.Cmd
	control *os.File
}

func startProcess(options *Options, stdout, stderr *os.File) (*process, error) {
	syscall.ForkLock.RLock()
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(fds[0])
		syscall.CloseOnExec(fds[1])
		err = errors.Join(syscall.SetNonblock(fds[0], true), syscall.SetNonblock(fds[1], true))
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, os.NewSyscallError("socketpair", err)
	}
	ours, theirs := os.NewFile(uintptr(fds[0]), "control"), os.NewFile(uintptr(fds[1]), "control")
	defer theirs.Close()
	command := exec.Command(options.Command[0], options.Command[1:]...)
	command.Stdout, command.Stderr, command.ExtraFiles = stdout, stderr, []*os.File{theirs}
	if options.Stdin != nil {
		command.Stdin = options.Stdin
	}
	// The stack of a fatal error is the interpreter's, and would tell the user nothing.
	command.Env = append([]string{"GOTRACEBACK=none"}, os.Environ()...)
	if err := command.Start(); err != nil {
		return nil, errors.Join(err, ours.Close())
	}
	return &process{newLink[request, reply](ours), command, ours}, nil
}

// stop ends the process, by force if it has not left within patience.
func (p *process) stop(patience time.Duration) *os.ProcessState {
	_ = p.control.Close() // which the worker takes as the order to leave
	defer time.AfterFunc(patience, func() { _ = p.command.Process.Kill() }).Stop()
	for range p.received {
	}
	_ = p.command.Wait() // the state says how it ended
	return p.command.ProcessState
}
