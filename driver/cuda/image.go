package cuda

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/ianlancetaylor/demangle"

	"github.com/gpush/gpush/driver"
	"github.com/gpush/gpush/driver/csource"
	"github.com/gpush/gpush/driver/cuda/cu"
	"github.com/gpush/gpush/driver/kernel"
	"github.com/gpush/gpush/internal/lazy"
)

// notTheUsers matches the variables of the compiler, the toolkit's headers and gpush.
var notTheUsers = lazy.Regexp(`^(\$|__|gpush_)|\b(cuda|cub|thrust|cooperative_groups|nv)::`)

func addVariable(variables map[string]string, symbol string) {
	if name := readable(demangle.Filter(symbol)); !notTheUsers().MatchString(name) {
		variables[internalPrefix.ReplaceAllString(name, "")] = symbol
	}
}

var internalPrefix = regexp.MustCompile(`^_INTERNAL_\w+::`)

func isCubin(image []byte) bool { return bytes.HasPrefix(image, []byte(elf.ELFMAG)) }

// openCubin reads a cubin from any toolkit. Those before CUDA 13 put their own version where ELF's belongs, which package elf refuses.
func openCubin(cubin []byte) (*elf.File, error) {
	const versionAt = 20 // e_version
	if len(cubin) >= versionAt+4 && binary.LittleEndian.Uint32(cubin[versionAt:]) != uint32(elf.EV_CURRENT) {
		cubin = slices.Clone(cubin)
		binary.LittleEndian.PutUint32(cubin[versionAt:], uint32(elf.EV_CURRENT))
	}
	return elf.NewFile(bytes.NewReader(cubin))
}

// cubinSymbols returns the symbols of a cubin's kernels, and of its variables by name.
func cubinSymbols(cubin []byte) (entries []string, variables map[string]string, err error) {
	const entryFlag = 0x10 // STO_CUDA_ENTRY
	file, err := openCubin(cubin)
	if err != nil {
		return nil, nil, err
	} else if file.Machine != elf.EM_CUDA {
		return nil, nil, errors.New("it is not for a GPU")
	}
	for _, s := range file.Sections {
		if s.Type == elf.SHT_PROGBITS && s.Offset+s.FileSize > uint64(len(cubin)) { // the driver is not told the size
			return nil, nil, errors.New("it is cut short")
		}
	}
	symbols, err := file.Symbols()
	variables = map[string]string{}
	for _, symbol := range symbols {
		section := ""
		if int(symbol.Section) < len(file.Sections) {
			section = file.Sections[symbol.Section].Name
		}
		switch kind := elf.ST_TYPE(symbol.Info); {
		case kind == elf.STT_FUNC && symbol.Other&entryFlag != 0:
			entries = append(entries, symbol.Name)
		case kind != elf.STT_SECTION && symbol.Size > 0 && (strings.HasPrefix(section, ".nv.global") || section == ".nv.constant3"):
			addVariable(variables, symbol.Name)
		}
	}
	return entries, variables, err
}

// holdsAddresses reports whether a variable of a cubin starts out as the address of another, or of a function.
func holdsAddresses(cubin []byte) bool {
	file, err := openCubin(cubin)
	return err != nil || slices.ContainsFunc(file.Sections, func(s *elf.Section) bool {
		return strings.HasPrefix(s.Name, ".rel") && s.Size > 0 && (strings.Contains(s.Name, ".nv.global") || strings.HasSuffix(s.Name, ".nv.constant3"))
	})
}

var (
	ptxEntry    = regexp.MustCompile(`\.entry\s+([\w$]+)\s*(?:\(([^)]*)\))?`)
	ptxVariable = regexp.MustCompile(`(?m)^\s*(?:\.\w+\s+)*\.(?:global|const)\s+(?:\.align\s+\d+\s+)?(?:\.\w+\s+)+([\w$]+)`)
	ptxType     = regexp.MustCompile(`\.([usf])(8|16|32|64)\b`)
)

// loadImage loads PTX or a cubin.
func (d *device) loadImage(image []byte) (driver.Module, error) {
	u := &Unit{kernels: map[string]signature{}, variables: map[string]string{}}
	var entries []string
	ptx, declared := "", map[string][]string{}
	if isCubin(image) {
		var err error
		if entries, u.variables, err = cubinSymbols(image); err != nil {
			return nil, fmt.Errorf("the cubin cannot be read: %w", err)
		}
	} else {
		ptx = strings.TrimPrefix(string(image), "\ufeff")
		code := csource.Code(ptx)
		if image = []byte(ptx); !strings.Contains(code, ".version") {
			return nil, errors.New("it is neither PTX nor a cubin")
		}
		for _, entry := range ptxEntry.FindAllStringSubmatch(code, -1) {
			entries, declared[entry[1]] = append(entries, entry[1]), strings.Split(entry[2], ",")
		}
		for _, variable := range ptxVariable.FindAllStringSubmatch(code, -1) {
			addVariable(u.variables, variable[1])
		}
	}
	code, err := d.load(image, ptx)
	for i := 0; i < len(entries) && err == nil; i++ {
		var sizes []int
		if sizes, err = code.paramSizes(entries[i]); err == nil {
			u.add(signature{entries[i], compiledParams(entries[i], sizes, declared[entries[i]])})
		}
	}
	return newModule(u, code), err
}

func (l *loaded) paramSizes(symbol string) (sizes []int, err error) {
	err = l.device.do(func() error {
		f, err := cu.ModuleGetFunction(l.handle, symbol)
		if err == nil {
			sizes, err = cu.FuncGetParamSizes(f)
		}
		return err
	})
	return sizes, err
}

// compiledParams finds what types it can in a kernel's mangled name, or else in its parameters' declarations in PTX.
func compiledParams(symbol string, sizes []int, ptx []string) []driver.Param {
	cTypes, params := csource.ParameterTypes(demangle.Filter(symbol)), make([]driver.Param, len(sizes))
	for i, size := range sizes {
		p := driver.Param{Name: paramName(i), C: fmt.Sprint(size, " bytes"), Class: driver.Untyped, Lanes: 1, Size: size}
		if len(cTypes) == len(sizes) {
			if p = driver.ParseParam(p.Name, cTypes[i]); p.Size == 0 && p.Pointer {
				p.Class = driver.Void
			} else if p.Size == 0 {
				p.Size = size
			}
		} else if len(ptx) == len(sizes) && !strings.Contains(ptx[i], "[") {
			if t := ptxType.FindStringSubmatch(ptx[i]); t != nil && t[1] == "f" && size >= 4 {
				p.C, p.Class, p.Scalar = t[0], driver.Scalar, map[int]kernel.Kind{4: kernel.Float32, 8: kernel.Float64}[size]
			} else if t != nil {
				p.C, p.Class = t[0], driver.Integer
			}
		}
		params[i] = p
	}
	return params
}
