package device

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gpush/gpush/driver"
	"github.com/gpush/gpush/driver/kernel"
)

// Kernels written in C do not check their indexes, so the margins of the buffers that they get are guarded (see driver.Guard).
// A guard is armed once, before the first such kernel. Each launch only notes that it is due for a check, which a wait then makes.

// A guard watches the margins of one block.
type guard struct {
	driver.Guard
	block  *Block
	elem   Elem
	armed  int           // the value of guards.round when it was
	due    bool          // it is in guards.due
	uses   []use         // since the last check
	stream driver.Stream // of all of those uses, or nil
}

// A use is a buffer's being an argument.
type use struct{ kernel, param string }

// An Elem is the type of a buffer's elements.
type Elem interface {
	Layout() *kernel.Type
	String() string
}

// guards is a device's share in this.
type guards struct {
	due       []*guard
	handed    []*guard // whose handles have been taken, so that any kernel may reach them
	handedDue bool     // they are all armed and due
	kernels   []string // written in C, since the last check of everything
	made      uint64
	round     int // of arming: after a long overrun, no guard can be trusted

	freed      []driver.Memory // which is not reused until its guard has been checked
	freedBytes int

	checks    int       // since the cell began
	notBefore time.Time // the time of the next check that is not owed
}

const (
	// A cell's first waits all check. Later ones do so only as often as costs a fiftieth of the time, and the cell's end does the rest.
	promptChecks = 16
	checkShare   = 50

	maxFreed      = 64
	maxFreedBytes = 256 << 20
	maxUses       = 8
)

// guardOf returns nil for memory without margins.
func (b *Block) guardOf(elem Elem) *guard {
	if b.guard != nil {
		return b.guard
	}
	memory, ok := b.Memory.(driver.Margined)
	if !ok || memory.Margins().After == 0 {
		return nil
	}
	all := &b.Device.guards
	all.made++
	b.guard = &guard{Guard: driver.Guard{Memory: memory, Bytes: b.Bytes, Pattern: pattern(elem.Layout(), all.made)}, block: b, elem: elem, armed: -1}
	return b.guard
}

// pattern returns signalling NaNs: any arithmetic changes one, and a result that was read from one shows it.
// Each guard has its own, so that copying one margin to another is noticed too.
func pattern(elem *kernel.Type, serial uint64) uint64 {
	low := 0x7fa5_8080 | serial&0x7f | serial>>7&0x7f<<8
	if firstNumber(elem).Kind == kernel.Float64 {
		return 0x7ff5_a5a5<<32 | low
	}
	return low<<32 | low
}

func firstNumber(t *kernel.Type) *kernel.Type {
	if t.Kind == kernel.Array {
		return firstNumber(t.Elem)
	}
	if i := slices.IndexFunc(t.Fields, func(f kernel.StructField) bool { return f.Type.Size > 0 }); i >= 0 {
		return firstNumber(t.Fields[i].Type)
	}
	return t
}

// Guard is called for each buffer of a kernel written in C, before that is launched or recorded.
func (b *Block) Guard(elem Elem, kernel, param string, on driver.Stream) error {
	g, used := b.guardOf(elem), use{kernel, param}
	if g == nil {
		return nil
	}
	if r := BeingRecorded(); r != nil {
		r.guards[guardedUse{g, used}] = true
	}
	return b.Device.watch(g, used, on)
}

// A guardedUse is a use in a graph.
type guardedUse struct {
	guard *guard
	use   use
}

// Guard is called before r runs.
func (r *Recording) Guard() error {
	for used := range r.guards {
		if err := r.Device.watch(used.guard, used.use, nil); err != nil {
			return err
		}
	}
	return nil
}

// GuardHanded watches the buffers that a kernel written in C could reach through a table of pointers.
func (d *Device) GuardHanded(kernel string, on driver.Stream) error {
	all := &d.guards
	if len(all.handed) == 0 {
		return nil
	}
	if len(all.kernels) < maxUses && !slices.Contains(all.kernels, kernel) {
		all.kernels = append(all.kernels, kernel)
	}
	if all.handedDue {
		return nil
	}
	all.handed = slices.DeleteFunc(all.handed, func(g *guard) bool { return g.block.Memory == nil })
	for _, g := range all.handed {
		if err := d.arm(g, on); err != nil {
			return err
		}
		all.makeDue(g, nil)
	}
	all.handedDue = true
	return nil
}

// NoteHanded is called when b's handle is taken.
func (b *Block) NoteHanded(elem Elem) {
	if b.handed.Swap(true) {
		return
	}
	if g := b.guardOf(elem); g != nil {
		all := &b.Device.guards
		if len(all.handed) == cap(all.handed) {
			all.handed = slices.DeleteFunc(all.handed, func(g *guard) bool { return g.block.Memory == nil })
			all.handed = slices.Grow(all.handed, len(all.handed))
		}
		all.handed, all.handedDue = append(all.handed, g), false
	}
}

func (d *Device) watch(g *guard, used use, on driver.Stream) error {
	if err := d.arm(g, on); err != nil {
		return err
	}
	if len(g.uses) < maxUses && !slices.Contains(g.uses, used) {
		g.uses = append(g.uses, used)
	}
	d.guards.makeDue(g, on)
	return nil
}

func (d *Device) arm(g *guard, on driver.Stream) error {
	if g.armed == d.guards.round {
		return nil
	}
	if g.Bytes == 0 {
		on = nil // nothing has been written to it, so no stream has yet waited for the memory's earlier use
	}
	if err := d.Driver.(driver.Guardian).Arm(g.Guard, on); err != nil {
		return d.Check(err)
	}
	g.armed, d.busy = d.guards.round, true
	return nil
}

func (all *guards) makeDue(g *guard, on driver.Stream) {
	if !g.due {
		g.due, g.stream, all.due = true, on, append(all.due, g)
	} else if g.stream != on {
		g.stream = nil
	}
}

// checkGuards is called after a wait: for one stream, or if that is nil, for the whole device.
func (d *Device) checkGuards(waited driver.Stream) error {
	all := &d.guards
	if len(all.due) == 0 {
		return nil
	}
	began := time.Now()
	if all.checks >= promptChecks && began.Before(all.notBefore) {
		return nil
	}
	err := d.checkGuardsNow(waited)
	all.checks, all.notBefore = all.checks+1, began.Add(checkShare*time.Since(began))
	return err
}

func (d *Device) checkGuardsNow(waited driver.Stream) (err error) {
	all := &d.guards
	var ready []*guard
	all.due = slices.DeleteFunc(all.due, func(g *guard) bool {
		if waited == nil || g.stream == waited {
			ready, g.due = append(ready, g), false
		}
		return !g.due
	})
	if len(ready) > 0 && !d.lost.Load() {
		err = d.Check(d.inspect(ready))
	}
	for _, g := range ready {
		clear(g.uses)
		g.uses = g.uses[:0]
	}
	if waited != nil {
		return err
	}
	for _, memory := range all.freed {
		err = errors.Join(err, d.Check(memory.Free()))
	}
	all.freed, all.freedBytes, all.kernels, all.handedDue = nil, 0, nil, false
	return err
}

// An overrun is a guard that has been written to.
type overrun struct {
	*guard
	driver.Damage
}

func (d *Device) inspect(ready []*guard) error {
	list := make([]driver.Guard, len(ready))
	for i, g := range ready {
		list[i] = g.Guard
	}
	if intact, err := d.Driver.(driver.Guardian).Intact(list); intact || err != nil {
		return err
	}
	var found []overrun
	for _, g := range ready {
		damage, err := g.Inspect()
		if err != nil {
			return err
		} else if damage != (driver.Damage{}) {
			found, g.armed = append(found, overrun{g, damage}), -1
		}
	}
	// A write that went beyond its own margin has damaged the near one of the next buffer too, which is not to blame.
	if slices.ContainsFunc(found, func(o overrun) bool { return o.Beyond }) {
		d.guards.round++
		found = []overrun{slices.MinFunc(found, func(a, b overrun) int { return cmp.Compare(a.blame(), b.blame()) })}
	}
	var errs []error
	for _, o := range found[:min(len(found), 4)] {
		errs = append(errs, d.describeOverrun(o))
	}
	return errors.Join(errs...)
}

// blame is lowest for where a long overrun most likely began: an argument that is damaged on one side only, and that the far side.
func (o overrun) blame() (rank int) {
	for _, isDoubtful := range [...]bool{!o.Beyond, len(o.uses) == 0, o.Before > 0 && o.After > 0, o.After == 0} {
		if rank *= 2; isDoubtful {
			rank++
		}
	}
	return rank
}

func (d *Device) describeOverrun(o overrun) error {
	size := o.elem.Layout().Size
	var sides, reach []string
	if o.After > 0 {
		sides, reach = append(sides, "past the end"), append(reach, fmt.Sprint((o.Bytes+o.After-1)/size))
	}
	if o.Before > 0 {
		sides, reach = append(sides, "before the start"), append(reach, fmt.Sprint(-(o.Before+size-1)/size))
	}
	buffer := fmt.Sprintf("a buffer of %d %s", o.Bytes/size, o.elem)
	if nameOf := d.Context.Name; nameOf != nil && nameOf(o.block) != "" {
		buffer = nameOf(o.block) + ", " + buffer
	}
	extent := "as far as index " + strings.Join(reach, " and ")
	if o.Beyond {
		extent = "beyond index " + strings.Join(reach, " and ") + ", where its guard ends, so other buffers may have been overwritten"
	}
	var suspects []string
	for _, u := range o.uses {
		suspects = append(suspects, fmt.Sprintf("%s (as %s)", u.kernel, u.param))
	}
	if o.block.handed.Load() && len(d.guards.kernels) > 0 {
		suspects = append(suspects, strings.Join(d.guards.kernels, ", ")+" (perhaps through its Handle)")
	}
	return fmt.Errorf("a kernel wrote %s of %s, %s; it was given to %s", strings.Join(sides, " and "), buffer, extent, strings.Join(suspects, ", "))
}

// retire frees a block's memory, or if its guard is due, leaves that to the check.
func (d *Device) retire(b *Block, memory driver.Memory) error {
	all := &d.guards
	if b.guard == nil || !b.guard.due {
		return d.Check(memory.Free())
	}
	all.freed, all.freedBytes = append(all.freed, memory), all.freedBytes+b.Bytes
	if len(all.freed) >= maxFreed || all.freedBytes > maxFreedBytes {
		d.releaseRetired()
	}
	return nil
}

// releaseRetired makes the check that freed memory is waiting for. What that finds is for the next wait to report.
func (d *Device) releaseRetired() {
	if len(d.guards.freed) > 0 {
		d.unreported = d.waitAndCheckGuards()
	}
}

// waitAndCheckGuards leaves no guard unchecked.
func (d *Device) waitAndCheckGuards() error {
	earlier := d.unreported
	d.unreported = nil
	err := cmp.Or(earlier, d.Wait())
	return cmp.Or(err, d.checkGuardsNow(nil))
}
