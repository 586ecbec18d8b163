package jupyter

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"github.com/gpush/gpush/internal/replace"
)

// UserDir returns the folder of the kernelspec in the user's own Jupyter data.
func UserDir() (string, error) {
	data := os.Getenv("JUPYTER_DATA_DIR")
	if data == "" {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", err
		}
		data = filepath.Join(cmp.Or(os.Getenv("XDG_DATA_HOME"), filepath.Join(home, ".local", "share")), "jupyter")
		if runtime.GOOS == "darwin" {
			data = filepath.Join(home, "Library", "Jupyter")
		}
	}
	return filepath.Join(data, "kernels", "gpush"), nil
}

// PrefixDir returns the folder of the kernelspec in an installation such as a Python environment.
func PrefixDir(prefix string) string {
	return filepath.Join(prefix, "share", "jupyter", "kernels", "gpush")
}

// Install writes a kernelspec that runs command, with the connection file as one more argument.
func Install(dir string, command []string) error {
	spec, err := json.MarshalIndent(object{
		"argv": append(command, "{connection_file}"), "display_name": "gpush", "language": "go", "interrupt_mode": "message",
	}, "", "  ")
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	return replace.File(filepath.Join(dir, "kernel.json"), append(spec, '\n'))
}

// Uninstall removes what Install wrote.
func Uninstall(dir string) error {
	if err := os.Remove(filepath.Join(dir, "kernel.json")); errors.Is(err, os.ErrNotExist) {
		return fmt.Errorf("no kernel is installed in %s", dir)
	} else if err != nil {
		return err
	}
	_ = os.Remove(dir) // it stays if the user has put something else there
	return nil
}
