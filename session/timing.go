package session

import (
	"fmt"
	"slices"
	"time"

	"github.com/gpush/gpush/gpu"
)

// measure times n runs of body and the device's work for them.
func measure(n int, body func()) time.Duration {
	gpu.Sync()
	start := time.Now()
	for range n {
		body()
	}
	gpu.Sync()
	return time.Since(start)
}

func (*Session) timeOnce(c call) error {
	fmt.Println("took", threeDigits(measure(1, c.body)))
	return nil
}

func (s *Session) timeRepeatedly(c call) error {
	const rounds, perRound = 7, 50 * time.Millisecond
	s.gpu.Tune(func() { measure(2, c.body) }) // compiles what it calls, and the code that its kernels settle on
	n := 1
	for measure(n, c.body) < perRound/2 {
		n *= 2
	}
	times := make([]time.Duration, rounds)
	for i := range times {
		times[i] = measure(n, c.body) / time.Duration(n)
	}
	slices.Sort(times)
	report := fmt.Sprintf("%v a run (median of %d rounds of %d; from %v to %v)", threeDigits(times[rounds/2]), rounds, n, threeDigits(times[0]), threeDigits(times[rounds-1]))
	// Timing each launch slows the host, so that is done apart.
	n = min(n, 100)
	entries, err := s.gpu.Profile(false, func() { measure(n, c.body) })
	if len(entries) > 0 {
		report += fmt.Sprintf(", and %v on the device", threeDigits(deviceTime(entries)/time.Duration(n)))
	}
	fmt.Println(report)
	return err
}

func threeDigits(d time.Duration) time.Duration {
	unit := time.Nanosecond
	for d/unit >= 1000 {
		unit *= 10
	}
	return d.Round(unit)
}
