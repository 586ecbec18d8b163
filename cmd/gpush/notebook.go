package main

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"github.com/gpush/gpush/jupyter"
	"github.com/gpush/gpush/session"
	"github.com/gpush/gpush/session/notebook"
	"github.com/gpush/gpush/session/worker"
)

// runNotebook runs the notebook args[0]. Unlike a script, it may be followed by gpush's flags.
func (s *settings) runNotebook(cmd *cobra.Command, args []string) error {
	cmd.Flags().SetInterspersed(true)
	if err := cmd.Flags().Parse(args); err != nil {
		return err
	} else if cmd.Flags().Changed("help") {
		return cmd.Help()
	}
	book, err := notebook.ReadFile(args[0])
	if err != nil {
		return err
	}
	if s.output != "" { // to find out after a long run would lose its results
		if info, err := os.Stat(s.output); err == nil && !info.Mode().IsRegular() {
			return fmt.Errorf("cannot write %s: it is not a regular file", s.output)
		} else if err := unix.Access(filepath.Dir(s.output), unix.W_OK); err != nil {
			return fmt.Errorf("cannot write %s: %w", s.output, err)
		}
	}
	// A cell may be tagged as one that fails, so a lost worker is always replaced.
	w, err := s.startWorker(worker.Options{Args: cmd.Flags().Args(), Stdin: os.Stdin, Script: true, Capture: s.output != ""})
	if err != nil {
		return err
	}
	defer w.Close()
	recorder, console := jupyter.NewRecorder(w, book), s.console(w)
	console.Session = recorder
	status := console.Cells(recorder.Cells, s.keepGoing)
	if s.output != "" {
		if err := recorder.WriteFile(s.output); err != nil {
			return err
		}
	}
	return &session.Exit{Status: status}
}
