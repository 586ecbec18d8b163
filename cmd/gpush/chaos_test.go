package main

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strconv"
	"testing"
)

// A move is a cell of the chaos test: what to do once it has printed "started", and what its last line then is.
type move struct {
	Code      string
	Interrupt bool
	Want      string // a pattern
}

// chaos returns a seeded mix of work and faults. After each fault it checks a buffer, and a variable if that should have survived.
func chaos(seed uint64) []move {
	const started, pid = `fmt.Println("start" + "ed"); `, `fmt.Println("pid", os.Getpid())`
	moves := []move{{Code: "func add(t gpu.Thread, x []int, by int) { x[t.X] += by }; x, n := gpu.Zeros[int](64), 0; " + pid, Want: `pid (\d+)`}}
	random, inBuffer, inVariable := rand.New(rand.NewPCG(seed, 0)), 0, 0
	for range 25 {
		by := 1 + random.IntN(9)
		inBuffer, inVariable = inBuffer+64*by, inVariable+by
		moves = append(moves, move{
			Code: fmt.Sprintf("n += %d; x = x.Clone(); gpu.Launch(add, 2, 32, x, %[1]d); fmt.Println(gpu.Sum(x), n, %q)", by, "ok"),
			Want: fmt.Sprintf(`\b%d %d ok`, inBuffer, inVariable),
		})
		switch random.IntN(6) {
		case 0:
			moves = append(moves, move{started + "for {}", true, "interrupted"})
		case 1:
			moves = append(moves, move{started + "select {}", true, "interrupted"})
		case 2:
			moves = append(moves, move{started + "gpu.Run(func(gpu.Thread) { for {} }, 1000)", true, "interrupted"})
		case 3:
			moves = append(moves, move{started + "func() { var mu sync.RWMutex; mu.Lock(); mu.Lock() }()", true, "interrupted"}, move{Code: pid, Want: `pid (\d+)`})
		case 4:
			kill := `func() { self, _ := os.FindProcess(os.Getpid()); self.Kill(); select {} }()`
			moves, inVariable = append(moves, move{Code: kill, Want: `Lost: n\.`}, move{Code: "n := 0; " + pid, Want: `pid (\d+)`}), 0
		default:
			moves = append(moves, move{Code: `go panic("pan" + "ic!"); select {}`, Want: "panic!"})
		}
	}
	return moves
}

func checkNoOrphans(t *testing.T, pids []string) {
	for _, text := range pids {
		if pid, err := strconv.Atoi(text); err != nil || isRunning(pid) {
			t.Errorf("worker %s is still running (%v)", text, err)
		}
	}
}

func TestChaosInTheShell(t *testing.T) {
	t.Parallel()
	s := startShell(t)
	var pids []string
	for _, m := range chaos(*firstSeed) {
		if s.send(m.Code + "\r"); m.Interrupt {
			s.expect("started")
			s.send("\x03")
		}
		pids = append(pids, s.expect(m.Want)[1:]...)
		s.expect(`\n.*\[\d+\] `)
	}
	s.send("\x04")
	if err := s.cmd.Wait(); err != nil {
		t.Error(err)
	}
	checkNoOrphans(t, pids)
}

func TestChaosInJupyter(t *testing.T) {
	t.Parallel()
	moves, err := json.Marshal(chaos(*firstSeed + 1))
	if err != nil {
		t.Fatal(err)
	}
	runJupyterTests(t, "MOVES="+string(moves), "Chaos")
}
