// Package generated runs kernels written in Go on a device that compiles C. It lowers and prints them,
// picks the variant that suits each launch, passes their arguments, and reads back what they printed or failed with.
package generated

import (
	"os"
	"sync"
	"sync/atomic"

	"github.com/gpush/gpush/driver"
	"github.com/gpush/gpush/driver/kernel"
	"github.com/gpush/gpush/driver/kernel/c"
)

// A Toolchain is a device's C compiler.
type Toolchain interface {
	// Compile may be called from any goroutine, while the device is in use.
	Compile(c.Program) (Image, error)
}

// An Image is compiled code.
type Image interface {
	// PTX is "" unless NVIDIA's assembler makes the machine code.
	PTX() string
	Load() (driver.Function, error)
}

// A Config describes a device to its Runner.
type Config struct {
	Device    driver.Device
	Host      driver.Host
	Dialect   *c.Dialect
	Toolchain Toolchain
	// Notify is a word of the host's memory, if the dialect's target notifies.
	Notify driver.Memory
	// MaxThreads, if it is not 0, says that the toolchain can fit any kernel to blocks of up to this size. Then nothing
	// need be compiled before the first launch, whose sizes are used. Otherwise the general variant is compiled at once.
	MaxThreads int
}

// A Runner implements the part of a driver.Device that is for kernels written in Go.
type Runner struct {
	Config
	status
	recent []*function // launched since Observe was called

	mu       sync.Mutex
	programs map[string]*program // by source
}

// New returns a runner.
func New(config Config) *Runner {
	return &Runner{Config: config, programs: map[string]*program{}, status: status{round: 1}}
}

// A program is C that has been compiled, or is being compiled.
type program struct {
	c.Program
	image       func() (Image, error)
	ready       atomic.Bool
	miscompiled bool            // the assembler may lose a negation in it
	function    driver.Function // once it is loaded
}

// A variant is a kernel as it is lowered for some launches.
type variant struct {
	*program
	name      string
	arguments []kernel.Argument
	messages  []*kernel.Message
	checks    []*kernel.Message
	number    int // in the status words
	round     int // for which number holds; forever if a graph has it
}

// underProfiler reports whether a tool may want to know where each instruction comes from. That costs the compiler time, and makes the code depend on its place.
var underProfiler = sync.OnceValue(func() bool {
	return os.Getenv("GPUSH_WRAPPER") != "" || os.Getenv("NV_COMPUTE_PROFILER_PERFWORKS_DIR") != "" || os.Getenv("NV_NSIGHT_INJECTION_TRANSPORT_TYPE") != ""
})

// lower returns a variant, which may not be compiled yet. It is safe from any goroutine.
func (r *Runner) lower(k *kernel.Func, options kernel.Options) (*variant, error) {
	lowered, err := kernel.Lower(k, r.Dialect.Target, options)
	if err != nil {
		return nil, err
	}
	var place c.Placer
	if underProfiler() {
		place = r.Host.Place
	}
	printed, err := c.Print(lowered, r.Dialect, place)
	if err != nil {
		return nil, err
	}
	v := &variant{program: r.programFor(printed), name: k.Name, arguments: lowered.Arguments, messages: lowered.Messages, checks: lowered.Checks}
	if v.ready.Load() && v.miscompiled && !options.HideNegations {
		options.HideNegations = true
		return r.lower(k, options)
	}
	return v, nil
}

func (r *Runner) programFor(printed c.Program) *program {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.programs[printed.Source] == nil {
		p := &program{Program: printed}
		p.image = sync.OnceValues(func() (Image, error) {
			image, err := r.Toolchain.Compile(printed)
			if err == nil {
				p.miscompiled = kernel.MayLoseNegation(image.PTX())
				p.ready.Store(true)
			}
			return image, err
		})
		r.programs[printed.Source] = p
	}
	return r.programs[printed.Source]
}

// compile is lower, and waits for the compiler.
func (r *Runner) compile(k *kernel.Func, options kernel.Options) (*variant, error) {
	v, err := r.lower(k, options)
	if err != nil || v.ready.Load() {
		return v, err
	}
	if _, err := v.image(); err != nil {
		return nil, err
	}
	if v.miscompiled && !options.HideNegations {
		options.HideNegations = true
		return r.compile(k, options)
	}
	return v, nil
}

// load puts a variant that has been compiled on the device.
func (r *Runner) load(v *variant) error {
	if len(v.messages) > 0 && r.words == nil {
		if err := r.allocateStatus(); err != nil {
			return err
		}
	}
	if v.function != nil {
		return nil
	}
	image, err := v.image()
	if err != nil {
		return err
	}
	function, err := image.Load()
	if err == nil {
		v.function = function
	}
	return err
}

// Load implements driver.Device.
func (r *Runner) Load(k *kernel.Func) (driver.Function, error) {
	f := newFunction(r, k)
	if r.MaxThreads != 0 {
		f.attributes = driver.Attributes{MaxThreads: r.MaxThreads, SafeThreads: r.MaxThreads, Shared: k.StaticShared()}
		return f, nil
	}
	general, err := f.generalVariant()
	if err != nil {
		return nil, err
	}
	f.attributes = general.function.Attributes()
	return f, nil
}
