package main

import (
	"slices"
	"strings"
	"testing"
)

const oneWindowAndSeveral = "sizes := []int{1 << 20, 64<<20 + 3}\n"

func TestRanksShareDeviceMemory(t *testing.T) {
	t.Parallel()
	m := newMachine(t).with(t, "90", 13000, 13)
	m.launcher = slices.Concat(launcherSettings, []string{findLauncher(t, "mpich"), "-n", "3"})
	for refuses, direct := range map[string]bool{"": true, "open": false, "share": false} {
		sizes := "sizes := []int{1 << 20}\n"
		if direct {
			sizes = oneWindowAndSeveral
		}
		got, status := m.setting("STANDIN_REFUSES="+refuses).run(t, "job.gpush", sizes+read(t, "testdata/windows.gpush"), "--device", "cuda")
		if status != 0 || !strings.HasPrefix(got, "all arrived\n") || strings.Contains(got, "another process's memory") != direct {
			t.Errorf("refusing %q: %.2000s", refuses, got)
		}
	}
}

func TestRanksOnOneGPU(t *testing.T) {
	if found := run(t, "s", "", "gpush", "--device", "cuda", "-e", "1"); found.status != 0 {
		t.Skip("needs an NVIDIA GPU:", found.stderr)
	}
	underEachMPI(t, func(t *testing.T, launch launcher) {
		for script, want := range map[string]string{"windows": "all arrived\n", "reductions": "[3 3 -6]\n"} {
			if got := launch(t, 3, "cuda", oneWindowAndSeveral+read(t, "testdata/"+script+".gpush")); got.status != 0 || got.stdout != want {
				t.Errorf("%s: %+v", script, got)
			}
		}
	})
}
