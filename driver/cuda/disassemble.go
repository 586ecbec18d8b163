package cuda

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// findDisassembler looks on the PATH, and then where toolkits are.
func findDisassembler() (string, error) {
	const name = "nvdisasm"
	if path, err := exec.LookPath(name); err == nil {
		return path, nil
	}
	for _, root := range toolkitRoots {
		if paths, _ := filepath.Glob(filepath.Join(os.ExpandEnv(root), "bin", name)); len(paths) > 0 { // a bad pattern matches nothing
			return paths[len(paths)-1], nil
		}
	}
	return "", errors.New("the machine code is read by nvdisasm, which is not installed: it comes with the CUDA toolkit, and as conda-forge's cuda-nvdisasm")
}

// disassemble returns the machine code of one kernel in a cubin.
func disassemble(cubin []byte, symbol string) (string, error) {
	if !bytes.HasPrefix(cubin, []byte("\x7fELF")) {
		return "", errors.New("the driver made this kernel's machine code from its PTX, and does not show it")
	}
	tool, err := findDisassembler()
	if err != nil {
		return "", err
	}
	file, err := os.CreateTemp("", "gpush-*.cubin")
	if err != nil {
		return "", err
	}
	defer os.Remove(file.Name())
	_, err = file.Write(cubin)
	if err = errors.Join(err, file.Close()); err != nil {
		return "", err
	}
	listing, err := exec.Command(tool, "--print-code", file.Name()).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%s: %w: %s", tool, err, listing)
	}
	_, code, _ := strings.Cut(string(listing), "\n.text."+symbol+":\n")
	code, _, _ = strings.Cut(code, "\n//-----")
	return strings.TrimRight(code, "\n") + "\n", nil
}
