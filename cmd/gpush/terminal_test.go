package main

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/rivo/uniseg"
)

// A terminal is gpush running in a pty.
type terminal struct {
	t       *testing.T
	cmd     *exec.Cmd
	pty     *os.File
	chunks  chan string
	columns int
	all     strings.Builder
	unread  string
}

func startShell(t *testing.T, args ...string) *terminal {
	return startTerminal(t, command(t, "gpush", args...), 200)
}

// startTerminal waits for the first prompt. env comes after settings that make the terminal a plain xterm.
func startTerminal(t *testing.T, cmd *exec.Cmd, columns int, env ...string) *terminal {
	cmd.Env = slices.Concat(cmd.Env, strings.Fields("TERM=xterm TMUX= NO_COLOR= COLORTERM= TERM_PROGRAM= LC_TERMINAL= GPUSH_PICTURES="), env)
	s := &terminal{t: t, cmd: cmd, chunks: make(chan string, 1<<16), columns: columns}
	var err error
	if s.pty, err = pty.StartWithSize(s.cmd, &pty.Winsize{Rows: 24, Cols: uint16(columns)}); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _, _ = s.cmd.Process.Kill(), s.pty.Close(), s.cmd.Wait() })
	go func() {
		defer close(s.chunks)
		for buffer := make([]byte, 4096); ; {
			n, err := s.pty.Read(buffer)
			if s.chunks <- string(buffer[:n]); err != nil {
				return
			}
		}
	}()
	s.expect(`\[1\] `)
	return s
}

func (s *terminal) send(keys string) {
	if _, err := io.WriteString(s.pty, keys); err != nil {
		s.t.Fatal(err)
	}
}

// await reads until done says so. describe is what to show if it never does.
func (s *terminal) await(done func() bool, describe func() string) {
	s.t.Helper()
	for deadline := time.After(30 * time.Second); !done(); {
		select {
		case chunk, open := <-s.chunks:
			if !open {
				s.t.Fatal("gpush ended, with ", describe())
			}
			s.unread += chunk
			s.all.WriteString(chunk)
		case <-deadline:
			s.t.Fatal(describe())
		}
	}
}

// expect reads on to the end of a match, and returns it with its groups.
func (s *terminal) expect(pattern string) []string {
	s.t.Helper()
	re := regexp.MustCompile(pattern)
	s.await(func() bool { return re.MatchString(s.unread) }, func() string { return fmt.Sprintf("no %q in %q", pattern, s.unread) })
	match := re.FindStringSubmatch(s.unread)
	s.unread = s.unread[re.FindStringIndex(s.unread)[1]:]
	return match
}

// ask types a line, and returns the groups of its answer once the prompt is back.
func (s *terminal) ask(line, answer string) []string {
	s.t.Helper()
	s.send(line + "\r")
	match := s.expect(answer)
	s.expect(`\[\d+\] `)
	return match
}

// shows types keys, and waits until the screen ends with the lines of want, in which | is the cursor.
func (s *terminal) shows(keys, want string) {
	s.t.Helper()
	s.send(keys)
	s.await(func() bool { return strings.HasSuffix("\n"+s.screen(), "\n"+want) }, func() string {
		return fmt.Sprintf("after %.100q, the screen:\n%s\nwant at its end:\n%s", keys, s.screen(), want)
	})
	s.unread = ""
}

var controlSequence = regexp.MustCompile(`^\x1b\[\??([\d;]*)([a-zA-Z])`)

// screen plays all the output on a terminal of unlimited height.
func (s *terminal) screen() string {
	rows, y, x := [][]string{nil}, 0, 0
	down := func() {
		if y++; y == len(rows) {
			rows = append(rows, nil)
		}
	}
	reach := func(column int) {
		for len(rows[y]) < column {
			rows[y] = append(rows[y], " ")
		}
	}
	for text := s.all.String(); text != ""; {
		cluster, rest, width, _ := uniseg.FirstGraphemeClusterInString(text, -1)
		if match := controlSequence.FindStringSubmatch(text); match != nil {
			n, _ := strconv.Atoi(match[1])
			switch rest = text[len(match[0]):]; match[2] {
			case "A":
				y = max(0, y-max(n, 1))
			case "C":
				x = min(x+max(n, 1), s.columns-1)
			case "J":
				rows = rows[:y+1]
				fallthrough
			case "K":
				rows[y] = rows[y][:min(x, len(rows[y]))]
			}
		} else if width > 0 {
			if x+width > s.columns {
				down()
				x = 0
			}
			reach(x + width)
			rows[y][x+width-1] = ""
			rows[y][x], x = cluster, x+width
		} else if cluster[0] == '\r' {
			if x = 0; cluster == "\r\n" {
				down()
			}
		}
		text = rest
	}
	reach(x + 1)
	rows[y][x] = "|" + rows[y][x]
	var lines []string
	for _, row := range rows {
		lines = append(lines, strings.TrimRight(strings.Join(row, ""), " "))
	}
	return strings.Join(lines, "\n")
}
