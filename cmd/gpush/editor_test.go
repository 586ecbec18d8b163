package main

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"image/png"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/creack/pty"
)

const up, down, right, left = "\x1b[A", "\x1b[B", "\x1b[C", "\x1b[D"

func paste(text string) string { return "\x1b[200~" + text + "\x1b[201~" }

func TestEditingACell(t *testing.T) {
	t.Parallel()
	s := startShell(t)
	s.await(func() bool { return strings.HasPrefix(s.screen(), "gpush on cpu (") }, s.screen)
	s.shows("// f counts.\rfunc f() int {\rif true {\rreturn 1\r}\rreturn 2\r}",
		"[1] // f counts.\n... func f() int {\n...     if true {\n...         return 1\n...     }\n...     return 2\n... }|")
	if !strings.Contains(s.all.String(), "\x1b[1;34mfunc\x1b[0m") {
		t.Error("func is not highlighted")
	}
	s.shows(up+up+up+"\x05\x7f7\r// here", "...         return 7\n...         // here|\n...     }\n...     return 2\n... }")
	s.shows("\x1b\r", "... }\n[2] |")
	s.shows("f()\r", "[2] f()\n7\n[3] |")
	s.shows("fmt.Print(`no newline`)\r", "no newline\n[4] |")
	s.shows("\r", "[4]\n[4] |")

	s.shows("\x1b[3~\x00\x1b[15~\x1bone two\x1b[1~\x1b[3~", "[4] |ne two") // keys that readline would leave at, or ignore
	s.shows("\x1b[1;5C\x17\x1b[4~ \x19", "[4] two ne |")
	s.shows("\x01\x04\x0b\x19\x19\x15", "[4] |")
	s.shows("dropped\x03", "[4] dropped\n[4] |")
	s.shows("len(`a\rb\r`)\r", "4\n[5] |") // no indentation inside a string
}

func TestWideCharactersAndWrapping(t *testing.T) {
	t.Parallel()
	s := startTerminal(t, command(t, "gpush"), 20)
	s.shows(`"日本語日本語日`, `[1] "日本語日本語日|`)
	s.shows(`本e`+"\u0301"+`👩‍🔬"`+left+left, "[1] \"日本語日本語日\n本e\u0301|👩‍🔬\"")
	s.shows("\x7f"+left, "[1] \"日本語日本語日\n|本👩‍🔬\"")
	s.shows(left+"\x1b[3~"+right+right, "[1] \"日本語日本語本\n👩‍🔬|\"")
	s.shows("\x05\x15"+strings.Repeat("1", 16), "[1] 1111111111111111\n|")
	s.shows("\x7f", "[1] 111111111111111|")
	s.shows("\r", "[1] 111111111111111\n111111111111111\n[2] |")
}

func TestResizing(t *testing.T) {
	t.Parallel()
	s := startTerminal(t, command(t, "gpush"), 100)
	s.shows("0\r"+strings.Repeat("x", 50)+"\x01", "[2] |"+strings.Repeat("x", 50))
	if err := pty.Setsize(s.pty, &pty.Winsize{Rows: 24, Cols: 20}); err != nil {
		t.Fatal(err)
	}
	s.expect(`x{50}\r\x1b\[2A\x1b\[4C`) // drawn again, without a key, as three rows
}

func TestCompletionInTheShell(t *testing.T) {
	t.Parallel()
	s := startShell(t)
	s.shows("x := gpu.Ara\t[int](3)\r", "[1] x := gpu.Arange[int](3)\n[2] |")
	s.shows("x.Co\t", "[2] x.Copy|\nCopyFrom  CopyTo")
	s.shows("\t\t", "[2] x.CopyTo|\nCopyFrom  CopyTo")
	s.shows("\x1b[Z\r", "[2] x.CopyFrom|")
	s.shows("\x03func f(t gpu.Thread) {\r\tt.Gri\t", "[2] func f(t gpu.Thread) {\n...         t.GridDim|")
	if got := run(t, "-", "", "sh", "-c", `printf 'x := 1\n\tlen("gpu.Ara\t")' | gpush`); got.stdout != "8\n" {
		t.Errorf("piped tabs: %+v", got)
	}
}

func TestPastingAFile(t *testing.T) {
	t.Parallel()
	s := startShell(t)
	file := "\ufeff#!/usr/bin/env gpush\r\nn := 0\r\n%%\r\ns := `a\tb\r\n\tc`\r\n" + strings.Repeat("n++\t// a line of a long file\r\n", 400) + "fmt.Sprintf(\"%d %q\", n, s)\r\n"
	s.shows(paste(file), "... fmt.Sprintf(\"%d %q\", n, s)\n... |")
	if rows := strings.Count(s.screen(), "\n"); rows > 25 {
		t.Errorf("%d rows were drawn on a terminal of 24", rows)
	}
	s.shows("\r", `400 "a\tb\n\tc"`+"\n[2] |")
	if n := strings.Count(s.screen(), "n++"); n != 400 {
		t.Errorf("%d of the 400 lines were left on the screen", n)
	}
}

func TestHistory(t *testing.T) {
	t.Parallel()
	first := startShell(t)
	first.shows("func three() int {\rreturn 3\r}\r1 + 1\r1 + 1\r\"日本\"\r", "日本\n[5] |")
	s := startTerminal(t, command(t, "gpush"), 80, "XDG_STATE_HOME="+first.cmd.Dir)
	s.shows(up+up+up, "[1] func three() int {\n...     return 3\n... }|")
	s.shows(down+down+down, "[1] |")
	s.shows("1"+up, "[1] 1 + 1|")
	s.shows("\x15draft\x12ret", "...     |return 3\n... }\nsearch: ret")
	s.shows("z", "search (no match): retz")
	s.shows("\x07", "[1] draft|")
	s.shows("\x15\x12ret\rthree()\r", "[2] three()\n3\n[3] |")

	if err := os.WriteFile(filepath.Join(first.cmd.Dir, "file"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	s = startTerminal(t, command(t, "gpush"), 80, "XDG_STATE_HOME="+filepath.Join(first.cmd.Dir, "file"))
	s.ask("6 * 7", `history is not being saved(?s:.*)42`)
}

func TestHistoryStaysOutOfTheWorkingDirectory(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	startTerminal(t, command(t, "gpush"), 80, "XDG_STATE_HOME=state", "HOME="+home).ask("6 * 7", "42")
	if got := read(t, filepath.Join(home, ".local/state/gpush/history")); got != "6 * 7\n" {
		t.Errorf("the history is %q", got)
	}
}

func TestTypeAheadGoesToTheCell(t *testing.T) {
	t.Parallel()
	startShell(t).ask("var word string; fmt.Scan(&word); strings.ToUpper(word)\rahead ", "AHEAD")
}

func TestPlainTerminals(t *testing.T) {
	t.Parallel()
	for setting, banned := range map[string]string{"NO_COLOR=1": `\x1b\[[\d;]*m|▀`, "TERM=dumb": `\x1b`} {
		s := startTerminal(t, command(t, "gpush"), 80, setting)
		s.ask("func f() int {\rreturn 6 * 7\r}\rnosuch", "undefined")
		s.send("f(\r")
		s.expect(`\.\.\. `)
		s.send("\x03")
		s.expect(`\n.*\[3\] `)
		s.ask("show.Progress(1).Add(1); show.Value(show.Line([]int{1, 2}).Title(`a`+`b`)); f()", `ab(?s:.*)42\r`)
		if s.send("\x04"); s.cmd.Wait() != nil || regexp.MustCompile(banned).MatchString(s.all.String()) {
			t.Errorf("%s: %q", setting, s.all.String())
		}
	}
}

func TestPictures(t *testing.T) {
	t.Parallel()
	const figure = "show.Image(slices.Repeat([]uint8{255, 0, 0}, 64), 8, 8, 3)"
	for setting, pattern := range map[string]string{
		"TERM=xterm-kitty":       `\x1b_G(?:a=T,f=100,q=2,)?m=[01];([^\x1b]*)\x1b\\`,
		"TERM_PROGRAM=iTerm.app": `\x1b\]1337;File=inline=1:([^\a]*)\a`,
	} {
		s := startTerminal(t, command(t, "gpush"), 80, setting)
		var encoded strings.Builder
		for _, chunk := range regexp.MustCompile(pattern).FindAllStringSubmatch(s.ask("show.Line([]int{1, 3, 2})", `(?s)(.*)(\\|\a)\r\n`)[0], -1) {
			encoded.WriteString(chunk[1])
		}
		data, _ := base64.StdEncoding.DecodeString(encoded.String())
		if _, err := png.Decode(bytes.NewReader(data)); err != nil {
			t.Errorf("%s: %v", setting, err)
		}
	}
	for setting, red := range map[string]string{"COLORTERM=truecolor": "2;255;0;0", "TERM=xterm-256color": "5;196"} {
		s := startTerminal(t, command(t, "gpush"), 40, setting)
		s.ask(figure, fmt.Sprintf(`\x1b\[38;%s;48;%[1]sm▀`, red))
		if blocks := regexp.MustCompile(`(?m)^▀+$`).FindAllString(s.screen(), -1); len(blocks) == 0 || len(blocks) > 21 || blocks[0] != blocks[len(blocks)-1] {
			t.Errorf("the picture does not fit:\n%s", s.screen())
		}
	}
}

func TestProgressIsRedrawnInPlace(t *testing.T) {
	t.Parallel()
	const loop = "bar := show.Progress(3); for range 3 { time.Sleep(11e7); bar.Add(1) }; fmt.Println(`end`)"
	s := startShell(t)
	s.ask(loop, `1 of 3(?s:.*)3 of 3`)
	if screen := s.screen(); strings.Count(screen, " of 3") != 1 || !regexp.MustCompile(`3 of 3.*\nend\n\[2\]`).MatchString(screen) {
		t.Errorf("the screen:\n%s", screen)
	}
	if got := run(t, "s", loop, "gpush"); got.stdout != "end\n" || strings.Count(got.stderr, "\n") != 1 || !strings.Contains(got.stderr, "3 of 3") {
		t.Errorf("without a terminal: %+v", got)
	}
}
