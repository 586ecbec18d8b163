// Package need skips tests whose tools are missing, except in CI, where that is a failure.
package need

import (
	"os"
	"testing"
)

// Tool ends the test if err says that the tool called name is missing.
func Tool(t testing.TB, name string, err error) {
	t.Helper()
	if err != nil && os.Getenv("CI") == "true" {
		t.Fatalf("CI must have %s: %v", name, err)
	} else if err != nil {
		t.Skipf("needs %s: %v", name, err)
	}
}
