package opencl

import (
	"slices"
	"testing"

	"github.com/gpush/gpush/driver"
	"github.com/gpush/gpush/driver/opencl/cl"
	"github.com/gpush/gpush/internal/need"
)

func TestDirectCallsNeedNothingAboveThem(t *testing.T) {
	_, err := discover()
	need.Tool(t, "OpenCL", err)
	driver.SetCurrent("opencl:0")
	context, id, queue, err := cl.Session()
	if err != nil || !slices.Contains(driver.Exposed(), "opencl:0") {
		t.Fatal(err, driver.Exposed())
	}
	opened, err := Backend{}.Open(0, driver.Host{})
	if d, _ := opened.(*device); err != nil || d.context != context || d.id != id || d.queue != queue {
		t.Error("the device has another context or queue:", err)
	}
	driver.SetCurrent("opencl:99")
	if _, _, _, err := cl.Session(); err == nil {
		t.Error("there is an opencl:99")
	}
}
