package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gpush/gpush/session"
	"github.com/gpush/gpush/session/cell"
)

func checkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "check FILE [OPTION...]", Short: "Compile a script, or a .go, .cu or .cl file, without running it, and list its kernels", Args: cobra.MinimumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			script, err := cell.ReadFile(args[0])
			if err != nil {
				return err
			}
			if len(args) > 1 && !strings.HasPrefix(args[1], "-") {
				return fmt.Errorf("check takes one file, and then a compiler's options, not %s", args[1])
			}
			options := shellQuoted(args[1:]) + "\n"
			if header, ok := map[string]string{".cu": "%%cuda " + options, ".cuh": "%%cuda " + options, ".cl": "%%opencl " + options}[strings.ToLower(filepath.Ext(args[0]))]; ok {
				script.Text, script.Line = header+script.Text, 0
			} else if len(args) > 1 {
				return errors.New("only a .cu or .cl file takes a compiler's options")
			}
			if err := session.New(session.Options{Backends: backends}).Check(script, os.Stdout); err != nil {
				fmt.Fprintln(os.Stderr, err)
				return &session.Exit{Status: 1}
			}
			return nil
		},
	}
	cmd.Flags().SetInterspersed(false) // what follows the file is the compiler's
	return cmd
}

func shellQuoted(words []string) string {
	var line strings.Builder
	for _, word := range words {
		line.WriteString(" '" + strings.ReplaceAll(word, "'", `'"'"'`) + "'")
	}
	return line.String()
}
