// Package command runs a line of /bin/sh so that nothing it started outlives an interrupt.
package command

import (
	"context"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// grace is how long an interrupted command has to clean up. It is well within the front end's patience with the worker.
const grace = 100 * time.Millisecond

// Run runs line until it ends or ctx does. stdin may be nil.
//
// A command gets a process group of its own, unless there is a terminal: only the terminal's own group
// may read from it, and Ctrl-C goes to all of that group anyway.
func Run(ctx context.Context, line string, stdin *os.File) error {
	// With a trap, the shell outlasts its pipeline, whose processes can then be found as its children.
	cmd := exec.Command("/bin/sh", "-c", "trap 'exit 130' INT; "+line)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	if stdin != nil {
		cmd.Stdin = stdin
	}
	group := 0
	if !hasTerminal() {
		w, err := startWatcher()
		if err != nil {
			return err
		}
		defer w.dismiss()
		group = w.cmd.Process.Pid
		cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: group}
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	select {
	case err := <-ended:
		if cmd.ProcessState.ExitCode() == 130 && group == 0 { // Ctrl-C has reached the command before the cell
			select {
			case <-ctx.Done():
			case <-time.After(grace):
			}
		}
		return err
	case <-ctx.Done():
		stop(cmd.Process, group, ended)
		return ctx.Err()
	}
}

// stop ends the shell and all below it. A signal fails only if its process has gone.
func stop(shell *os.Process, group int, ended <-chan error) {
	family := descendants(shell.Pid) // which includes those that have left the group, as timeout does
	if group != 0 {
		_ = syscall.Kill(-group, syscall.SIGINT)
	}
	select {
	case <-ended:
	case <-time.After(grace):
		_ = shell.Signal(syscall.SIGSTOP) // so that it starts no more
		family = append(family, descendants(shell.Pid)...)
	}
	for _, p := range append(family, shell) {
		_ = p.Kill()
	}
	if group != 0 {
		_ = syscall.Kill(-group, syscall.SIGKILL)
	}
}

func hasTerminal() bool {
	terminal, err := os.Open("/dev/tty")
	if err == nil {
		_ = terminal.Close() // nothing was written
	}
	return err == nil
}

// A watcher leads a command's process group, and kills that group if this process dies first.
type watcher struct {
	cmd   *exec.Cmd
	alive io.WriteCloser
}

func startWatcher() (w watcher, err error) {
	w.cmd = exec.Command("/bin/sh", "-c", "trap '' INT TERM; read -r line || kill -s KILL 0")
	w.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if w.alive, err = w.cmd.StdinPipe(); err != nil {
		return w, err
	}
	return w, w.cmd.Start()
}

// dismiss leaves running what a finished command put in the background.
func (w watcher) dismiss() {
	_, _ = io.WriteString(w.alive, "\n") // it has gone if the group was killed
	go w.cmd.Wait()                      //nolint:errcheck // how it ended does not matter
}
