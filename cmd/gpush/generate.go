package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/gpush/gpush/gpu/generate"
	"github.com/gpush/gpush/session"
)

func generateCommand() *cobra.Command {
	return &cobra.Command{
		Use: "generate [PACKAGE...]", Short: "Write the device code of a Go package's kernels into gpush_generated.go, for go build",
		RunE: func(_ *cobra.Command, patterns []string) error {
			if len(patterns) == 0 {
				patterns = []string{"."}
			}
			if err := generate.Run(".", patterns); err != nil {
				fmt.Fprintln(os.Stderr, err)
				return &session.Exit{Status: 1}
			}
			return nil
		},
	}
}
