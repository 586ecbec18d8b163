package session

import (
	"os"
	"os/user"
	"strings"
)

// expandHome replaces a leading ~ or ~name with that home folder, as a shell does.
func expandHome(path string) string {
	first, _, _ := strings.Cut(path, "/")
	name, ok := strings.CutPrefix(first, "~")
	if !ok {
		return path
	}
	if name == "" {
		if home, err := os.UserHomeDir(); err == nil {
			return home + path[len(first):]
		}
	} else if account, err := user.Lookup(name); err == nil {
		return account.HomeDir + path[len(first):]
	}
	return path
}
