package main

import "testing"

func TestDirectCallsFollowTheCurrentDeviceAndTheCells(t *testing.T) {
	t.Parallel()
	const script = `func card() cu.Device { d, _ := cu.CtxGetDevice(); return d }
func elsewhere(f func()) { var wg sync.WaitGroup; wg.Go(f); wg.Wait() }
fmt.Print(card())
gpu.Use("cuda:0")
fmt.Print(card())
other, _ := cu.DevicePrimaryCtxRetain(1)
elsewhere(func() { cu.CtxPushCurrent(other); fmt.Print(card()) })
fmt.Print(card())
%%
cu.CtxPushCurrent(other);
%%
elsewhere(func() { fmt.Print(card()) })
%%
cu.CtxPopCurrent();
fmt.Println(card())`
	m := newMachine(t).with(t, "86,90", 13000, 13)
	got, _ := m.run(t, "s.gpush", script)
	expectLines(t, got, `\A101010$`)
	got, _ = m.run(t, "s.gpush", script, "--device", "cuda:0")
	expectLines(t, got, `\A001010$`)
}
