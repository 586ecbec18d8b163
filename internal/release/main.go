// Release builds an archive of gpush for each platform. Run it at the root of the repository:
//
//	go run ./internal/release [-o FOLDER] [OS/ARCH...]
package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"debug/buildinfo"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"log"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/google/renameio/v2"
)

var platforms = []string{"linux/amd64", "linux/arm64", "darwin/amd64", "darwin/arm64"}

func main() {
	log.SetFlags(0)
	folder := flag.String("o", "build", "the `FOLDER` to write to")
	flag.Parse()
	if flag.NArg() > 0 {
		platforms = flag.Args()
	}
	if err := release(*folder); err != nil {
		log.Fatal("release: ", err)
	}
}

func release(folder string) error {
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return err
	}
	var sums bytes.Buffer
	for _, platform := range platforms {
		name, archive, err := build(platform)
		if err == nil {
			err = renameio.WriteFile(filepath.Join(folder, name), archive, 0o666)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", platform, err)
		}
		fmt.Fprintf(&sums, "%x  %s\n", sha256.Sum256(archive), name)
		fmt.Println(filepath.Join(folder, name))
	}
	return renameio.WriteFile(filepath.Join(folder, "SHA256SUMS"), sums.Bytes(), 0o666)
}

// build returns a platform's archive, and its name.
func build(platform string) (name string, archive []byte, err error) {
	system, arch, ok := strings.Cut(platform, "/")
	if !ok {
		return "", nil, errors.New("a platform is OS/ARCH, such as linux/amd64")
	}
	goCommand := func(args ...string) ([]byte, error) {
		cmd := exec.Command("go", args...)
		cmd.Env, cmd.Stderr = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+system, "GOARCH="+arch), os.Stderr
		return cmd.Output()
	}
	scratch, err := os.MkdirTemp("", "gpush-release")
	if err != nil {
		return "", nil, err
	}
	defer os.RemoveAll(scratch)
	binary := filepath.Join(scratch, "gpush")
	if _, err := goCommand("build", "-buildvcs=true", "-trimpath", "-ldflags=-s -w", "-o", binary, "./cmd/gpush"); err != nil {
		return "", nil, err
	}
	info, err := buildinfo.ReadFile(binary)
	if err != nil {
		return "", nil, err
	}
	modules, err := goCommand("list", "-deps", "-f", "{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}", "./cmd/gpush")
	if err != nil {
		return "", nil, err
	}
	goroot, err := goCommand("env", "GOROOT")
	if err != nil {
		return "", nil, err
	}
	files, err := contents(string(modules) + "go " + string(goroot))
	if err != nil {
		return "", nil, err
	}
	files["gpush"] = binary
	root := fmt.Sprintf("gpush-%s-%s-%s", strings.Trim(info.Main.Version, "()"), system, arch)
	archive, err = pack(root, files, commitTime(info))
	return root + ".tar.gz", archive, err
}

var licenceName = regexp.MustCompile(`(?i)^(licen[cs]e|copying|notice|patents)`)

// contents maps names in the archive to files: the manual, the examples, and the licences of modules, given as lines of "PATH FOLDER".
func contents(modules string) (map[string]string, error) {
	files := map[string]string{"README.md": "README.md"}
	for _, folder := range []string{"docs", "examples"} {
		err := filepath.WalkDir(folder, func(name string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() && !strings.Contains(name, "/.") {
				files[name] = name
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	for line := range strings.Lines(modules) {
		module, folder, _ := strings.Cut(strings.TrimSpace(line), " ")
		err := fs.WalkDir(os.DirFS(folder), ".", func(name string, entry fs.DirEntry, err error) error {
			switch isLicence := licenceName.MatchString(name); {
			case err != nil || name == ".":
				return err
			case entry.IsDir() && !isLicence:
				return fs.SkipDir
			case !entry.IsDir() && isLicence:
				files[path.Join("licences", module, name)] = filepath.Join(folder, name)
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return files, nil
}

// commitTime dates the files, so that one commit always gives the same archive.
func commitTime(info *buildinfo.BuildInfo) time.Time {
	for _, setting := range info.Settings {
		if when, err := time.Parse(time.RFC3339, setting.Value); setting.Key == "vcs.time" && err == nil {
			return when
		}
	}
	return time.Now()
}

func pack(root string, files map[string]string, date time.Time) ([]byte, error) {
	var archive bytes.Buffer
	zipper := gzip.NewWriter(&archive)
	w := tar.NewWriter(zipper)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		data, err := os.ReadFile(files[name])
		if err != nil {
			return nil, err
		}
		header := &tar.Header{Name: path.Join(root, name), Size: int64(len(data)), Mode: 0o644, ModTime: date}
		if name == "gpush" {
			header.Mode = 0o755
		}
		if err := w.WriteHeader(header); err != nil {
			return nil, err
		}
		if _, err := w.Write(data); err != nil {
			return nil, err
		}
	}
	err := errors.Join(w.Close(), zipper.Close())
	return archive.Bytes(), err
}
