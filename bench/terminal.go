package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"time"

	"github.com/creack/pty"
)

// prompt is what the shell writes once for each cell that it is ready to read: it turns on bracketed paste.
const prompt = "\x1b[?2004h"

// A terminal is a program on a pty.
type terminal struct {
	*os.File
	command *exec.Cmd
}

func openTerminal(command ...string) terminal {
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Env = append(os.Environ(), "TERM=xterm-256color", "XDG_STATE_HOME="+must(os.Getwd()), "PROMPT_TOOLKIT_NO_CPR=1")
	return terminal{must(pty.StartWithSize(cmd, &pty.Winsize{Rows: 40, Cols: 120})), cmd}
}

// await returns the output up to text.
func (t terminal) await(text string) string {
	defer time.AfterFunc(2*time.Minute, func() { _ = t.command.Process.Kill() }).Stop()
	var seen []byte
	for piece, from := make([]byte, 1<<16), 0; !bytes.Contains(seen[from:], []byte(text)); {
		n, err := t.Read(piece)
		if seen, from = append(seen, piece[:n]...), max(0, len(seen)-len(text)); err != nil {
			check(fmt.Errorf("%v did not print %q: %w\n%q", t.command.Args, text, err, seen[max(0, len(seen)-2000):]))
		}
	}
	return string(seen)
}

func (t terminal) send(keys string) { go func() { must(t.WriteString(keys)) }() }

// enter pastes a cell, runs it, and returns what the shell wrote.
func (t terminal) enter(cell string) string {
	t.send("\x1b[200~" + cell + "\x1b[201~\r")
	return t.await(prompt)
}

func (t terminal) close() {
	_ = t.command.Process.Kill()
	check(t.Close())
	_ = t.command.Wait()
}
