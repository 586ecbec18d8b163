package generate

import (
	"debug/dwarf"
	"debug/elf"
	"debug/macho"
	"encoding/json"
	"fmt"
	"go/types"
	"go/version"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/gpush/gpush/gpu/internal/program"
)

// A probe is what the compiler says about a unit's closures.
type probe struct {
	release  string             // of Go
	closures map[line][]closure // by where their literals start
}

type line struct {
	file   string
	number int
}

// A closure has a slot for each variable, by name.
type closure map[string]slot

type slot struct {
	program.Variable
	size int // of the variable
}

// probe builds u as a test, which is never run, and reads its debugging information.
func (g *generator) probe(u *unit, functions []*function) (*probe, error) {
	release, err := g.goCommand("env", "GOVERSION")
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "gpush-generate-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	overlay, err := g.writeOverlay(dir, u)
	if err != nil {
		return nil, err
	}
	binary := filepath.Join(dir, "probe")
	args := []string{"test", "-c", "-vet=off", "-o", binary, "-overlay", overlay, "-trimpath=false", "-buildvcs=false", "-ldflags=-compressdwarf=false"}
	for _, p := range importsOf(u.Package) {
		hasLiteral := slices.ContainsFunc(functions, func(f *function) bool { return len(f.captures) > 0 && g.packageOf(f.fn) == p })
		if !isFixed(p) && (hasLiteral || dependsOnGPU(p)) {
			args = append(args, "-gcflags="+folderPath(p)+"=-N -l")
		}
	}
	if _, err := g.goCommand(append(args, folderPath(u.Package))...); err != nil {
		return nil, err
	}
	data, err := debuggingData(binary)
	if err != nil {
		return nil, err
	}
	closures, err := readClosures(data)
	return &probe{version.Lang(release), closures}, err
}

func (g *generator) goCommand(args ...string) (string, error) {
	command := exec.Command("go", args...)
	var messages strings.Builder
	command.Dir, command.Stderr = g.dir, &messages
	command.Env = append(os.Environ(), "GOOS="+runtime.GOOS, "GOARCH="+runtime.GOARCH)
	output, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("go %s: %w\n%s", args[0], err, strings.TrimSpace(messages.String()))
	}
	return strings.TrimSpace(string(output)), nil
}

// writeOverlay hides the generated files, which may no longer compile, and adds a file that keeps the linker from dropping any of u.
func (g *generator) writeOverlay(dir string, u *unit) (string, error) {
	replace := map[string]string{}
	for _, other := range g.units {
		for _, name := range fileNames {
			replace[filepath.Join(other.Dir, name)] = ""
		}
	}
	var kept []string
	for _, fn := range g.plainFunctions(u) {
		if receiver := fn.Signature().Recv(); receiver != nil {
			kept = append(kept, "("+types.TypeString(receiver.Type(), types.RelativeTo(u.Types))+")."+fn.Name())
		} else {
			kept = append(kept, fn.Name())
		}
	}
	for _, name := range u.Types.Scope().Names() {
		if _, ok := u.Types.Scope().Lookup(name).(*types.Var); ok {
			kept = append(kept, "&"+name)
		}
	}
	keeper := filepath.Join(dir, "keeper.go")
	replace[filepath.Join(u.Dir, fileNames[tests])] = keeper
	source := fmt.Sprintf("package %s\nvar gpushKept []interface{}\nfunc init() { gpushKept = []interface{}{%s} }\n", u.Name, strings.Join(kept, ", "))
	if err := os.WriteFile(keeper, []byte(source), 0o600); err != nil {
		return "", err
	}
	overlay, err := json.Marshal(struct{ Replace map[string]string }{replace})
	if err != nil {
		return "", err
	}
	name := filepath.Join(dir, "overlay.json")
	return name, os.WriteFile(name, overlay, 0o600)
}

func debuggingData(binary string) (*dwarf.Data, error) {
	var file interface {
		DWARF() (*dwarf.Data, error)
		Close() error
	}
	var err error
	if runtime.GOOS == "darwin" {
		file, err = macho.Open(binary)
	} else {
		file, err = elf.Open(binary)
	}
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return file.DWARF()
}

// closureOffset is DW_AT_go_closure_offset, of cmd/internal/dwarf.
const closureOffset dwarf.Attr = 0x2907

func readClosures(data *dwarf.Data) (map[line][]closure, error) {
	closures := map[line][]closure{}
	var unit, function *dwarf.Entry
	var current closure
	for reader := data.Reader(); ; {
		entry, err := reader.Next()
		if entry == nil {
			return closures, err
		}
		switch entry.Tag {
		case dwarf.TagCompileUnit:
			unit = entry
		case dwarf.TagSubprogram:
			function, current = entry, nil
		}
		offset, isCaptured := entry.Val(closureOffset).(int64)
		name, hasName := entry.Val(dwarf.AttrName).(string)
		if !isCaptured || !hasName {
			continue
		}
		if current == nil {
			at, err := lineOf(data, unit, function)
			if err != nil {
				return nil, err
			}
			current = closure{}
			closures[at] = append(closures[at], current)
		}
		t, err := data.Type(entry.Val(dwarf.AttrType).(dwarf.Offset))
		if err != nil {
			return nil, err
		}
		// A closure that points to x has a variable &x.
		name, byReference := strings.CutPrefix(name, "&")
		if pointer, ok := withoutNames(t).(*dwarf.PtrType); ok && byReference {
			t = pointer.Type
		}
		current[name] = slot{program.Variable{Offset: int(offset), ByReference: byReference}, int(t.Size())}
	}
}

func withoutNames(t dwarf.Type) dwarf.Type {
	if named, ok := t.(*dwarf.TypedefType); ok {
		return withoutNames(named.Type)
	}
	return t
}

func lineOf(data *dwarf.Data, unit, function *dwarf.Entry) (line, error) {
	file, hasFile := function.Val(dwarf.AttrDeclFile).(int64)
	number, _ := function.Val(dwarf.AttrDeclLine).(int64)
	table, err := data.LineReader(unit)
	if err != nil || !hasFile || table == nil || int(file) >= len(table.Files()) || table.Files()[file] == nil {
		return line{}, err
	}
	return line{table.Files()[file].Name, int(number)}, nil
}
