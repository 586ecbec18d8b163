package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestShellRunsTheExamples(t *testing.T) {
	onEachDevice(t, func(t *testing.T, device string) {
		for name, result := range map[string]string{"saxpy": `\[100000\] on ` + device + `.*\n\[1 3 5 \.\.\. `, "matmul": `\[70 70\] on ` + device} {
			s := startShell(t, "--device", device)
			s.send(strings.ReplaceAll(read(t, "../../examples/"+name+".gpush"), "\n", "\r"))
			if seen := s.expect(`(?s)^(.*)` + result)[1]; regexp.MustCompile(`cell \d+:`).MatchString(seen) {
				t.Errorf("%s had an error: %s", name, seen)
			}
		}
	})
}

func TestShellKeys(t *testing.T) {
	t.Parallel()
	s := startShell(t)
	s.ask("func twice(n int) int {\r\treturn 2 * n\r}\rtwice(21)", `\b42\r\n`)
	s.ask("twice(nosuch)", `cell 3:1:7: undefined: nosuch`)

	s.send("func abandoned() {\r")
	s.expect(`\.\.\. `)
	s.send("\x03")
	s.ask("twice(4)", `\b8\r\n`)

	s.send(`for fmt.Println("loop" + "ing"); ; {}` + "\r")
	s.expect("looping")
	s.send("\x03")
	s.expect(`interrupted(?s:.*)\[\d+\] `)

	s.send(`var word string; fmt.Println("say" + ":"); fmt.Scanln(&word);` + "\r")
	s.expect("say:")
	s.ask("hello", `hello`)
	s.ask("strings.ToUpper(word)", `HELLO`)
	s.ask("kept := func() int { return 6 * 7 }\r!true", `\[\d+\] `)
	s.send(`fmt.Println("again" + ":"); fmt.Scanln(&word)` + "\r")
	s.expect("again:")
	s.send("\x03")
	s.expect(`interrupted(?s:.*)\[\d+\] `)
	s.ask("kept()", `\b42\r\n`)
	s.ask("strings.ToUpper(word)", `HELLO`)
	s.ask("os.Exit(3)", `exit status 3`)
	s.ask("\x1b[A\x1b[A", `HELLO`)

	s.send("\x04")
	if err := s.cmd.Wait(); err != nil {
		t.Error(err)
	}
	if info, err := os.Stat(filepath.Join(s.cmd.Dir, "gpush", "history")); err != nil || info.Mode().Perm() != 0o600 || info.Size() == 0 {
		t.Errorf("the history file: %v, %v", info, err)
	}
}

func TestSIGTERMRestoresTheTerminal(t *testing.T) {
	t.Parallel()
	s := startShell(t)
	s.ask("6 * 7", `42`)
	if err := s.cmd.Process.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	s.expect(`\x1b\[\?2004l`)
	if err := s.cmd.Wait(); s.cmd.ProcessState.ExitCode() != 143 {
		t.Error(err)
	}
}

func TestWorkerEndsWithItsFrontEnd(t *testing.T) {
	t.Parallel()
	s := startShell(t)
	s.send(`signal.Notify(make(chan os.Signal, 1)); for fmt.Println("pid", os.Getpid()); ; {}` + "\r")
	pid, _ := strconv.Atoi(s.expect(`pid (\d+)\r`)[1])
	if err := s.cmd.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	for start := time.Now(); isRunning(pid); time.Sleep(10 * time.Millisecond) {
		if time.Since(start) > 10*time.Second {
			t.Fatal("the worker is still running", syscall.Kill(pid, syscall.SIGKILL))
		}
	}
}

// isRunning is false for a process that has ended, even if nothing has waited for it.
func isRunning(pid int) bool {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return syscall.Kill(pid, 0) == nil && !strings.Contains(string(stat), ") Z ")
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	t.Parallel()
	clean := "#!/usr/bin/env gpush\ns := `a\nb`\n!echo hi\n%%\nlen(s)\n%%\nnosuch\n"
	want := run(t, "s.gpush", clean, "gpush")
	if want.stdout != "hi\n3\n" || !strings.HasPrefix(want.stderr, "s.gpush:8:1: undefined") {
		t.Fatalf("%+v", want)
	}
	utf16 := "\xff\xfe" + strings.Join(strings.Split(clean, ""), "\x00") + "\x00"
	for _, text := range []string{strings.ReplaceAll(clean, "\n", "\r\n"), strings.ReplaceAll(clean, "\n", "\r"), "\ufeff" + clean, strings.TrimSpace(clean), utf16} {
		if got := run(t, "s.gpush", text, "gpush"); got != want {
			t.Errorf("%q: got %+v, want %+v", text, got, want)
		}
	}
}
