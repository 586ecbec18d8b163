package driver

import (
	"os"
	"path/filepath"
	"testing"
)

func TestCacheIsPrivateAndSurvivesDamage(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "cache")
	t.Setenv("GPUSH_CACHE", dir)
	builds := 0
	expect := func(wantBuilds int, key ...string) {
		t.Helper()
		got, err := Cached(key, func() ([]byte, error) { builds++; return []byte(key[0]), nil })
		if err != nil || string(got) != key[0] || builds != wantBuilds {
			t.Fatalf("%q after %d builds, want %d: %v", got, builds, wantBuilds, err)
		}
	}
	expect(1, "ab", "c")
	expect(1, "ab", "c")
	entries, _ := filepath.Glob(filepath.Join(dir, "*"))
	if info, err := os.Stat(entries[0]); err != nil || len(entries) != 1 || info.Mode().Perm() != 0o600 {
		t.Fatal(entries, info, err)
	}
	if err := os.Truncate(entries[0], 33); err != nil {
		t.Fatal(err)
	}
	expect(2, "ab", "c")
	expect(3, "a", "bc")
}
