package session

import (
	"fmt"
	"slices"
	"time"

	"github.com/gpush/gpush/session/gpu/core"
)

// measure times n runs of body and the device's work for them.
func measure(n int, body func()) time.Duration {
	core.Sync()
	start := time.Now()
	for range n {
		body()
	}
	core.Sync()
	return time.Since(start)
}

func (*Session) timeOnce(c call) error {
	fmt.Println("took", threeDigits(measure(1, c.body)))
	return nil
}

func (*Session) timeRepeatedly(c call) error {
	const rounds, perRound = 7, 50 * time.Millisecond
	measure(1, c.body) // compiles what it calls
	n := 1
	for measure(n, c.body) < perRound/2 {
		n *= 2
	}
	times := make([]time.Duration, rounds)
	for i := range times {
		times[i] = measure(n, c.body) / time.Duration(n)
	}
	slices.Sort(times)
	fmt.Printf("%v a run (median of %d rounds of %d; from %v to %v)\n", threeDigits(times[rounds/2]), rounds, n, threeDigits(times[0]), threeDigits(times[rounds-1]))
	return nil
}

func threeDigits(d time.Duration) time.Duration {
	unit := time.Nanosecond
	for d/unit >= 1000 {
		unit *= 10
	}
	return d.Round(unit)
}
