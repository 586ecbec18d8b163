package cuda

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gpush/gpush/driver"
	"github.com/gpush/gpush/internal/lazy"
)

var (
	// undefinedName matches the ways in which NVRTC reports a name that nothing declares.
	undefinedName = lazy.Regexp(`is undefined|has no member|must be a class or namespace name|is not a template|must be a namespace name|incomplete type`)
	wrongTarget   = lazy.Regexp(`(?:not supported on|cannot be compiled for architecture) (?:\.target )?'sm_(\d+)'|requires \.target sm_`)
)

// explain adds to a rejection what the compiler cannot know of its cause.
func (u *Unit) explain(err error) error {
	rejected, ok := errors.AsType[*driver.CompileError](err)
	if !ok {
		return err
	}
	log := rejected.Log
	for _, note := range slices.Concat(u.leftOutNotes(log), u.archNotes(log), u.ageNotes(log)) {
		log += "\nnote: " + note
	}
	return &driver.CompileError{Log: log}
}

func (u *Unit) leftOutNotes(log string) (notes []string) {
	if u.device == nil {
		return nil
	}
	if len(u.device.Functions) > 0 {
		notes = append(notes, "left out "+list("the host code", u.device.Functions)+"; a function that a kernel calls needs __device__")
	}
	if missing := u.device.Missing; len(missing) > 0 {
		notes = append(notes, fmt.Sprintf("left out headers that are not installed (%s); if a name is from one of them, install it, or give its folder with -I", strings.Join(missing, ", ")))
	}
	if dropped := u.device.Dropped; len(dropped) > 0 && undefinedName().MatchString(log) {
		notes = append(notes, fmt.Sprintf("left out the host's headers (%s); device code has only some of their names", strings.Join(dropped, ", ")))
	}
	return notes
}

// archNotes names the architecture with which the source does compile, if it has instructions that only one kind of card has.
func (u *Unit) archNotes(log string) []string {
	if !wrongTarget().MatchString(log) {
		return nil
	}
	for _, arch := range slices.Compact([]string{u.arch + "a", "sm_90a"}) {
		other := &Unit{source: u.source, arch: u.arch, device: u.device, instances: u.instances}
		other.source.Options = append(slices.Clip(u.source.Options), "-arch="+arch)
		if other.analyze() != nil {
			continue
		} else if arch == u.arch+"a" {
			return []string{fmt.Sprintf("this instruction needs the option -arch=%s, as in %%%%cuda -arch=%[1]s", arch)}
		}
		return []string{fmt.Sprintf("this instruction needs the option -arch=%s, and a card of that kind; the code was compiled for %s", arch, u.arch)}
	}
	return nil
}

// list names a few of many.
func list(what string, names []string) string {
	if len(names) > 6 {
		return fmt.Sprintf("%s (%s and %d more)", what, strings.Join(names[:5], ", "), len(names)-5)
	}
	return fmt.Sprintf("%s (%s)", what, strings.Join(names, ", "))
}
