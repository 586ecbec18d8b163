package repl

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"strings"

	"github.com/chzyer/readline"
	"golang.org/x/term"

	"github.com/gpush/gpush/session"
	"github.com/gpush/gpush/session/cell"
)

// Shell reads cells from the terminal until Ctrl-D.
func (c *Console) Shell() error {
	modes, err := term.GetState(int(os.Stdin.Fd()))
	if err != nil {
		return err
	}
	editor, err := readline.NewEx(&readline.Config{
		HistoryFile: historyFile(), HistoryLimit: 10_000, Stdin: keyboard{os.Stdin}, Stdout: c.Stdout, Stderr: c.Stderr,
		InterruptPrompt: "^C", EOFPrompt: "\n",
	})
	if err != nil {
		return err
	}
	defer editor.Close()
	interrupts := notifyInterrupts()
	defer signal.Stop(interrupts)
	fmt.Fprintf(c.Stdout, "gpush: %%help for help, Ctrl-D to leave\n")
	for n := 1; ; n++ {
		text, err := readCell(editor, fmt.Sprintf("[%d] ", n))
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		select {
		case <-interrupts: // it was meant for the last cell
		default:
		}
		_, err = c.run(cell.Cell{Name: fmt.Sprint("cell ", n), Line: 1, Text: text}, interrupts)
		if err := term.Restore(int(os.Stdin.Fd()), modes); err != nil { // a command that was killed may have changed them
			return err
		}
		if exit, ok := errors.AsType[*session.Exit](err); ok {
			fmt.Fprintf(c.Stderr, "the cell ended with %v; Ctrl-D leaves the shell\n", exit)
		}
	}
}

// readCell reads lines until they make a cell. Ctrl-C starts again.
func readCell(editor *readline.Instance, prompt string) (text string, err error) {
	for strings.TrimSpace(text) == "" || !cell.Complete(text) {
		if editor.SetPrompt(prompt); strings.TrimSpace(text) == "" {
			text = ""
		} else {
			editor.SetPrompt(fmt.Sprintf("%*s", len(prompt), "... "))
		}
		line, err := editor.Readline()
		switch {
		case errors.Is(err, readline.ErrInterrupt):
			text = ""
		case errors.Is(err, io.EOF) && text != "":
			return text, nil
		case err != nil:
			return "", err
		default:
			text += line + "\n"
		}
	}
	return text, nil
}

// A keyboard gives readline a byte at a time, so that it leaves what is typed ahead for the cell to read.
type keyboard struct{ *os.File }

func (k keyboard) Read(p []byte) (int, error) { return k.File.Read(p[:min(1, len(p))]) }
func (keyboard) Close() error                 { return nil }

// historyFile returns a path in a folder that only the user can read, or "" to keep no history.
func historyFile() string {
	state := os.Getenv("XDG_STATE_HOME")
	if home, err := os.UserHomeDir(); state == "" && err == nil {
		state = filepath.Join(home, ".local", "state")
	}
	path := filepath.Join(state, "gpush", "history")
	if state == "" || os.MkdirAll(filepath.Dir(path), 0o700) != nil {
		return ""
	}
	f, err := os.OpenFile(path, os.O_CREATE|os.O_RDONLY, 0o600)
	if err != nil || f.Close() != nil {
		return ""
	}
	return path
}
