package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/gpush/gpush/session"
	"github.com/gpush/gpush/session/cell"
)

func checkCommand() *cobra.Command {
	return &cobra.Command{
		Use: "check FILE", Short: "Compile a script, or a .go, .cu or .cl file, without running it, and list its kernels", Args: cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			script, err := cell.ReadFile(args[0])
			if err != nil {
				return err
			}
			if header, ok := map[string]string{".cu": "%%cuda\n", ".cl": "%%opencl\n"}[filepath.Ext(args[0])]; ok {
				script.Text, script.Line = header+script.Text, 0
			}
			if err := session.New(session.Options{Backends: backends}).Check(script, os.Stdout); err != nil {
				fmt.Fprintln(os.Stderr, err)
				return &session.Exit{Status: 1}
			}
			return nil
		},
	}
}

func devicesCommand(s *settings) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use: "devices", Short: "List this machine's devices", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			if asJSON {
				devices, _ := backends.List()
				return json.NewEncoder(os.Stdout).Encode(devices)
			}
			current, _ := backends.Default()
			if named, err := backends.Find(s.device); err == nil {
				current = named
			}
			return session.WriteDevices(os.Stdout, backends, current.Name())
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}
