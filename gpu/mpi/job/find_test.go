package job

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
)

// install makes empty files, and returns the path of each.
func install(t *testing.T, files ...string) (paths []string) {
	root, err := filepath.EvalSymlinks(t.TempDir())
	for _, file := range files {
		paths = append(paths, filepath.Join(root, file))
		if err == nil {
			err = os.MkdirAll(filepath.Dir(filepath.Join(root, file)), 0o700)
		}
		if err == nil {
			err = os.WriteFile(filepath.Join(root, file), nil, 0o600)
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	return paths
}

func TestTheLaunchersLibraryWins(t *testing.T) {
	t.Setenv("PMI_SIZE", "2")
	own := install(t, "bin/hydra_pmi_proxy", "lib/x86_64-linux-gnu/libmpich.so.12", "lib/libmpi.so.40")
	other := install(t, "bin/mpirun", "lib/libmpi.so.12")
	if got := candidates("linux", own[0], other[0]); !slices.Equal(got, own[1:2]) {
		t.Error(got)
	}
	if got := candidates("linux", "", other[0]); got[0] != other[1] {
		t.Error(got)
	}
}

func TestNamesOnMacOS(t *testing.T) {
	t.Setenv("OMPI_COMM_WORLD_SIZE", "2")
	files := install(t, "bin/mpirun", "lib/libmpi.40.dylib")
	if got := candidates("darwin", "", files[0]); len(got) < 2 || got[0] != files[1] || got[1] != "libmpi.40.dylib" {
		t.Error(got)
	}
}
