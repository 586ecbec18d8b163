package cl

import (
	"errors"
	"strings"
	"testing"

	"github.com/gpush/gpush/driver/internal/headers"
	"github.com/gpush/gpush/internal/need"
)

// On Linux, the loader stands in for Apple's framework.
func TestCallsBySymbol(t *testing.T) {
	defer func(was bool) { bySymbol = was }(bySymbol)
	need.Tool(t, "an OpenCL loader", loader.Load())
	platforms, err := GetPlatformIDs()
	need.Tool(t, "an OpenCL platform", err)
	bySymbol = true
	if version, err := GetPlatformInfo(platforms[len(platforms)-1], PlatformVersion); !strings.HasPrefix(version.String(), "OpenCL") {
		t.Error(version, err)
	}
	const noTable = 1 // it would crash a call that looked for one
	for _, match := range headers.Matches(t, `function\{"(\w+)", \d+\}`) {
		if (function{name: match[1]}).address(noTable) == 0 {
			t.Errorf("the library has no %s", match[1])
		}
	}
	if err := (function{name: "clNoSuchCall"}).call(noTable); !errors.Is(err, InvalidOperation) {
		t.Error(err)
	}
}
