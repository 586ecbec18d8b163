package device

import (
	"fmt"
	"slices"
	"time"
)

// A Timing is how long one run of some work takes, with the wait for the devices.
type Timing struct {
	Wall             time.Duration // the median of the rounds
	Fastest, Slowest time.Duration
	Device           time.Duration // that launches and copies take, which is never more than Wall
	Rounds, Runs     int           // Runs is for each round
}

func (t Timing) String() string {
	text := fmt.Sprintf("%v a run (median of %d rounds of %d; from %v to %v)", ThreeDigits(t.Wall), t.Rounds, t.Runs, ThreeDigits(t.Fastest), ThreeDigits(t.Slowest))
	if t.Device > 0 {
		text += fmt.Sprintf(", and %v on the device", ThreeDigits(t.Device))
	}
	return text
}

// ThreeDigits rounds a time for people.
func ThreeDigits(d time.Duration) time.Duration {
	unit := time.Nanosecond
	for d/unit >= 1000 {
		unit *= 10
	}
	return d.Round(unit)
}

// Measure times n runs of work, and what they give the devices to do.
func (c *Context) Measure(op string, n int, work func()) time.Duration {
	Must(op, c.Sync())
	start := time.Now()
	for range n {
		work()
	}
	Must(op, c.Sync())
	return time.Since(start)
}

// Time is gpu.Time.
func (c *Context) Time(op string, work func()) Timing {
	const rounds, perRound = 7, 50 * time.Millisecond
	RefuseRecording(op)
	c.Tune(func() { c.Measure(op, 2, work) }) // compiles what it calls, and the code that its kernels settle on
	n := 1
	for c.Measure(op, n, work) < perRound/2 {
		n *= 2
	}
	times := make([]time.Duration, rounds)
	for i := range times {
		times[i] = c.Measure(op, n, work) / time.Duration(n)
	}
	slices.Sort(times)
	t := Timing{Wall: times[rounds/2], Fastest: times[0], Slowest: times[rounds-1], Rounds: rounds, Runs: n}
	// Timing each launch slows the host, so that is done apart. It adds to a short launch too, and streams may overlap.
	n = min(n, 100)
	entries, err := c.Profile(false, func() { c.Measure(op, n, work) })
	Must(op, err)
	t.Device = min(TotalTime(entries)/time.Duration(n), t.Wall)
	return t
}

// TotalTime adds up the times of a profile.
func TotalTime(entries []*Entry) (total time.Duration) {
	for _, e := range entries {
		total += e.Time
	}
	return total
}
