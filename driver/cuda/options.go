package cuda

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/gpush/gpush/internal/lazy"
)

// People copy options from a command line for nvcc. NVRTC has few of them, and takes a value only after an equals sign.
var (
	// These concern only the host's code, linking or files. A module is one unit, so it needs no relocatable code either.
	idleFlags = strings.Fields(`-g --debug -c --compile -dc --device-c -dw -dlink -shared --shared -m64 -fPIC -fopenmp -pthread -ptx --ptx -cubin --cubin
		-fatbin --fatbin -keep --keep -v --verbose -pg -O -Os -Ofast --expt-relaxed-constexpr -expt-relaxed-constexpr --expt-extended-lambda
		-expt-extended-lambda --extended-lambda -extended-lambda -forward-unknown-to-host-compiler --forward-unknown-to-host-compiler
		-allow-unsupported-compiler --allow-unsupported-compiler -src-in-ptx --source-in-ptx`)
	idleOptions = strings.Fields(`--optimize -Xcompiler --compiler-options -Xlinker --linker-options -Xcudafe -Xfatbin -Xnvlink -o --output-file -l --library
		-L --library-path -x --x -ccbin --compiler-bindir -cudart --cudart -t --threads -Werror --Werror -rdc --relocatable-device-code
		-default-stream --default-stream -code --gpu-code`)
	idlePattern = lazy.Regexp(`^-(O\d|[lL].+|W[a-z].*)$`)

	// valued are the options with a value that NVRTC has, by each of their names.
	valued = map[string]string{
		"-std": "--std", "-arch": "--gpu-architecture", "-gencode": "--generate-code", "-D": "--define-macro", "-U": "--undefine-macro",
		"-include": "--pre-include", "-maxrregcount": "--maxrregcount", "-Xptxas": "--ptxas-options", "-ftz": "--ftz", "-fmad": "--fmad",
		"-prec-div": "--prec-div", "-prec-sqrt": "--prec-sqrt", "-diag-suppress": "--diag-suppress", "-diag-warn": "--diag-warn", "-diag-error": "--diag-error",
	}

	// The probes need C++11.
	dialects = strings.NewReplacer("gnu", "c", "03", "11", "98", "11")

	archPattern = lazy.Regexp(`(?:sm|compute)_(\d+)([af]?)`)
)

// longName returns the long name of an option that takes a value, or "".
func longName(name string) string {
	for short, long := range valued {
		if name == short || name == long {
			return long
		}
	}
	return ""
}

// translate turns options for nvcc or NVRTC into those for NVRTC. It leaves any that it does not know for NVRTC to judge.
func (t *target) translate(given []string) (options []string, err error) {
	options = []string{"-D__linux__=1", "-D__linux=1", "-D__unix__=1"} // as nvcc has from the host's compiler
	arch, hasDialect := "", false
	for i := 0; i < len(given); i++ {
		name, value, hasValue := strings.Cut(given[i], "=")
		long, isIdle := longName(name), slices.Contains(idleOptions, name)
		if (long != "" || isIdle) && !hasValue {
			if i++; i == len(given) {
				return nil, fmt.Errorf("the option %s needs a value", name)
			}
			value = given[i]
		}
		switch {
		case isIdle, slices.Contains(idleFlags, name), idlePattern().MatchString(name) && name != "-lineinfo":
		case long == "--gpu-architecture":
			arch = t.archFor(value)
		case long == "--generate-code": // of a list of architectures, only this card's own matters
			if parts := archPattern().FindStringSubmatch(value); parts != nil && "sm_"+parts[1] == t.arch && parts[2] != "" {
				arch = t.arch + parts[2]
			}
		case long == "--std":
			options, hasDialect = append(options, "--std="+dialects.Replace(value)), true
		case long == "--ptxas-options":
			for option := range strings.SplitSeq(value, ",") {
				options = append(options, long+"="+option)
			}
		case long != "":
			options = append(options, long+"="+value)
		case name == "-res-usage", name == "--resource-usage":
			options = append(options, "--ptxas-options=-v")
		default:
			options = append(options, given[i])
		}
	}
	if arch != "" {
		options = append(options, "-arch="+arch)
	}
	if !hasDialect && !t.since(12, 0) { // whose default is C++03
		options = append(options, "--std=c++17")
	}
	return options, nil
}

// archFor returns the real architecture for a value of -arch, or "" for the card's own.
// Machine code is always made, since that says what the kernels are. Where it does not suit the card, its PTX is loaded.
func (t *target) archFor(value string) string {
	parts := archPattern().FindStringSubmatch(value)
	if parts == nil && (value == "native" || strings.HasPrefix(value, "all")) {
		return ""
	} else if parts == nil || parts[0] != value {
		return value
	}
	if number, _ := strconv.Atoi(parts[1]); number < t.Archs[0] { // the toolkit has dropped it, and the card is newer
		return ""
	}
	return "sm_" + parts[1] + parts[2]
}
