package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestDoctorCompilesWithoutAGPU(t *testing.T) {
	t.Parallel()
	m := newMachine(t).with(t, "", 13000).setting("OCL_ICD_VENDORS=/nowhere")
	doctor := func(library string) string {
		got, _ := m.setting("GPUSH_NVRTC="+library).run(t, "doctor", "")
		if strings.Contains(got, "gpush doctor") {
			t.Errorf("it sends the user to itself:\n%s", got)
		}
		return got
	}
	expectLines(t, doctor(nvrtc(t, 12)), `^missing +CUDA driver: .*\n.*\n +remedy: see that nvidia-smi`, `^ok +NVRTC: 12\..*compiled Go and C$`)

	copyOf := func(from, to string) string {
		if err := os.WriteFile(to, []byte(read(t, from)), 0o600); err != nil {
			t.Fatal(err)
		}
		return to
	}
	folder, notALibrary, otherLibrary := t.TempDir(), "testdata/standin.c", filepath.Join(m.driver, "libcuda.so.1")
	library := copyOf(nvrtc(t, 12), filepath.Join(folder, "libnvrtc.so.12"))
	expectLines(t, doctor(library), `^missing +NVRTC: .*cannot compile without libnvrtc-builtins`)
	copyOf(notALibrary, filepath.Join(folder, "libnvrtc-builtins.so.12.0"))
	expectLines(t, doctor(library), `^FAILED +NVRTC: .*did not compile(.*\n)+ +remedy: install that NVRTC again`)
	expectLines(t, doctor(copyOf(notALibrary, library)), `^missing +NVRTC: NVRTC does not load`)
	expectLines(t, doctor(otherLibrary), `^missing +NVRTC: .* is not NVRTC`)
}

func TestDoctorsRemedyFitsTheCard(t *testing.T) {
	t.Parallel()
	got, status := newMachine(t).with(t, "61", 13000, 13).setting("OCL_ICD_VENDORS=/nowhere").run(t, "doctor", "")
	expectLines(t, got, `^missing +NVRTC for sm_61: NVRTC 13.* is too new for sm_61\n.*\n +remedy: install the CUDA 12 toolkit`,
		`^FAILED +cuda:0: NVRTC 13.* is too new for sm_61\n +remedy: install the CUDA 12 toolkit`)
	if status != 1 {
		t.Error("status", status)
	}
}
