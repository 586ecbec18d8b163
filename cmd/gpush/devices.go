package main

import (
	"encoding/json"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/gpush/gpush/session"
)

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
			_, err := fmt.Println(session.DeviceTable(backends, current.Name())["text/plain"])
			return err
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}
