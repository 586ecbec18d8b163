package main

import (
	"strconv"
	"strings"
	"testing"
	"time"
)

// At a terminal a command stays in gpush's process group, so that it can read.
func TestCommandsAtATerminal(t *testing.T) {
	t.Parallel()
	s := startShell(t)
	s.send(`!echo name"?"; read name </dev/tty; echo "hello, $name"` + "\r")
	s.expect(`name\?\r\n`)
	s.ask("you", `hello, you`)

	s.send(`!sh -c 'trap "" INT; echo pid=$$; exec sleep 600' | cat; echo went" "on` + "\r")
	pid, _ := strconv.Atoi(s.expect(`pid=(\d+)`)[1])
	s.send("\x03")
	if before := s.expect(`(?s)^(.*)interrupted.*\[\d+\] `)[1]; strings.Contains(before, "went on") {
		t.Error(before)
	}
	for deadline := time.Now().Add(time.Minute); isRunning(pid); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the command runs on")
		}
	}
}
