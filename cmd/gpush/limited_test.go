package main

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gpush/gpush/internal/need"
)

// The built-ins and plots give the cpu device's bits on OpenCL devices that lack what most have.
func TestDevicesWithLimits(t *testing.T) {
	t.Parallel()
	script := read(t, "testdata/limited.gpush")
	want := run(t, "s.gpush", script, "gpush")
	if want.status != 0 {
		t.Fatal(want.stderr)
	}
	oclgrind := filepath.Join(t.TempDir(), "oclgrind.icd")
	if err := os.WriteFile(oclgrind, []byte("/usr/lib/oclgrind/liboclgrind-rt-icd.so\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		settings []string
		row      string // of gpush devices
	}{
		"Oclgrind": {[]string{"OCL_ICD_VENDORS=" + oclgrind}, `Oclgrind.* 1024 +32 KiB .* exact division$`},
		"Oclgrind with small blocks": {
			[]string{"OCL_ICD_VENDORS=" + oclgrind, "OCLGRIND_LOCAL_MEM_SIZE=32768", "OCLGRIND_MAX_WGSIZE=128", "OCLGRIND_DATA_RACES=1"},
			`Oclgrind.* 128 +32 KiB `,
		},
		"rusticl": {[]string{"OCL_ICD_VENDORS=/etc/OpenCL/vendors/rusticl.icd", "RUSTICL_ENABLE=llvmpipe", "LP_CL=1", "MESA_SHADER_CACHE_DISABLE=true"}, `llvmpipe.* float64`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			listed := run(t, "devices", "", "env", append(c.settings, "gpush")...).stdout
			model, _, _ := strings.Cut(c.row, ".")
			device := regexp.MustCompile(`(opencl:\d+) +` + model).FindStringSubmatch(listed)
			if device == nil {
				need.Tool(t, name, errors.New(listed))
			}
			expectLines(t, listed, c.row)
			want := want
			if strings.HasSuffix(c.row, "float64") {
				want.stdout = regexp.MustCompile(`(?m)^float64 .*\n`).ReplaceAllString(want.stdout, "")
			}
			got := run(t, "s.gpush", script, "env", slices.Concat(c.settings, []string{"gpush", "--device", device[1]})...)
			// Oclgrind reports a bad access or a race on stderr. Mesa warns there of taking arguments for the same in every thread, which they are.
			got.stderr = regexp.MustCompile(`(?m)^MESA: warning: Treating load_kernel_arg .*\n`).ReplaceAllString(got.stderr, "")
			if got != want {
				t.Errorf("got %+v\nwant %+v", got, want)
			}
		})
	}
}
