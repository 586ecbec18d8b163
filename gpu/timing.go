package gpu

import "github.com/gpush/gpush/gpu/internal/device"

// A Timing is how long one run of some work takes. Its field Wall is the median of so many Rounds of so many Runs, which went from
// Fastest to Slowest. Device is the part of that which launches and copies take on the devices.
type Timing = device.Timing

// Time runs work many times, for about half a second, and waits for the devices after each round. It is what %timeit measures.
func Time(work func()) Timing { return device.Active().Time("gpu.Time", work) }
