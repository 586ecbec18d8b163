package core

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
	block  *block
	elem   *element
	armed  int           // the value of guards.round when it was
	due    bool          // it is in guards.due
	uses   []use         // since the last check
	stream driver.Stream // of all of those uses, or nil
}

// A use is a buffer's being an argument, or if param is nil, the kernel's being able to reach it through its handle.
type use struct {
	kernel string
	param  *param
}

// A given is an argument of the launch that is being prepared.
type given struct {
	array *Array
	param *param
}

// guards is a device's share in this.
type guards struct {
	given     []given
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
func (a *Array) guardOf() *guard {
	b := a.allocation.block
	if b.guard != nil {
		return b.guard
	}
	memory, ok := b.memory.(driver.Margined)
	if !ok || memory.Margins().After == 0 {
		return nil
	}
	all := &b.device.guards
	all.made++
	b.guard = &guard{Guard: driver.Guard{Memory: memory, Bytes: b.bytes, Pattern: pattern(a.elem.Type, all.made)}, block: b, elem: a.elem, armed: -1}
	return b.guard
}

// pattern returns signalling NaNs: any arithmetic changes one, and a result that was read from one shows it.
// Each guard has its own, so that copying one margin to another is noticed too.
func pattern(elem *kernel.Type, serial uint64) uint64 {
	low := 0x7fa5_8080 | serial&0x7f | serial>>7&0x7f<<8
	if first, _ := numberAt(elem, 0); first.Kind == kernel.Float64 {
		return 0x7ff5_a5a5<<32 | low
	}
	return low<<32 | low
}

// guardArguments is called before k is launched or recorded.
func (k *Kernel) guardArguments(on driver.Stream) error {
	d := k.device
	for _, arg := range d.guards.given {
		g := arg.array.guardOf()
		if g == nil {
			continue
		}
		used := use{k.name, arg.param}
		if err := d.watch(g, used, on); err != nil {
			return err
		}
		if graph := recording(); graph != nil {
			graph.guarded[guardedUse{g, used}] = true
		}
	}
	clear(d.guards.given) // or they would keep their buffers alive
	return k.guardHanded(on)
}

// A guardedUse is a use in a graph.
type guardedUse struct {
	guard *guard
	use   use
}

// guardBuffers is called before g runs.
func (g *Graph) guardBuffers() error {
	for used := range g.guarded {
		if err := g.device.watch(used.guard, used.use, nil); err != nil {
			return err
		}
	}
	for k := range g.kernels {
		if k.module == nil {
			continue
		} else if err := k.guardHanded(nil); err != nil {
			return err
		}
	}
	return nil
}

// guardHanded watches the buffers that k could reach through a table of pointers.
func (k *Kernel) guardHanded(on driver.Stream) error {
	all := &k.device.guards
	if len(all.handed) == 0 {
		return nil
	}
	if len(all.kernels) < maxUses && !slices.Contains(all.kernels, k.name) {
		all.kernels = append(all.kernels, k.name)
	}
	if all.handedDue {
		return nil
	}
	all.handed = slices.DeleteFunc(all.handed, func(g *guard) bool { return g.block.memory == nil })
	for _, g := range all.handed {
		if err := k.device.arm(g, on); err != nil {
			return err
		}
		all.makeDue(g, nil)
	}
	all.handedDue = true
	return nil
}

// noteHanded is called when a's handle is taken.
func (a *Array) noteHanded() {
	if a.allocation.handed.Swap(true) {
		return
	}
	if g := a.guardOf(); g != nil {
		all := &a.device().guards
		if len(all.handed) == cap(all.handed) {
			all.handed = slices.DeleteFunc(all.handed, func(g *guard) bool { return g.block.memory == nil })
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
	if err := d.driver.(driver.Guardian).Arm(g.Guard, on); err != nil {
		return d.check(err)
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
		err = d.check(d.inspect(ready))
	}
	for _, g := range ready {
		clear(g.uses)
		g.uses = g.uses[:0]
	}
	if waited != nil {
		return err
	}
	for _, memory := range all.freed {
		err = errors.Join(err, d.check(memory.Free()))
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
	if intact, err := d.driver.(driver.Guardian).Intact(list); intact || err != nil {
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
	size, n := o.elem.Size, o.Bytes/o.elem.Size
	var sides, reach []string
	if o.After > 0 {
		sides, reach = append(sides, "past the end"), append(reach, fmt.Sprint((o.Bytes+o.After-1)/size))
	}
	if o.Before > 0 {
		sides, reach = append(sides, "before the start"), append(reach, fmt.Sprint(-(o.Before+size-1)/size))
	}
	buffer := fmt.Sprintf("a buffer of %d %s", n, typeName(o.elem.host))
	if name := d.nameOf(o.block); name != "" {
		buffer = name + ", " + buffer
	}
	extent := "as far as index " + strings.Join(reach, " and ")
	if o.Beyond {
		extent = "beyond index " + strings.Join(reach, " and ") + ", where its guard ends, so other buffers may have been overwritten"
	}
	var suspects []string
	for _, u := range o.uses {
		suspects = append(suspects, fmt.Sprintf("%s (as %s)", u.kernel, u.param.Name))
	}
	if o.block.handed.Load() && len(d.guards.kernels) > 0 {
		suspects = append(suspects, strings.Join(d.guards.kernels, ", ")+" (perhaps through its Handle)")
	}
	return fmt.Errorf("a kernel wrote %s of %s, %s; it was given to %s", strings.Join(sides, " and "), buffer, extent, strings.Join(suspects, ", "))
}

// nameOf returns the variable that holds a block, or "".
func (d *Device) nameOf(b *block) string {
	if name := d.context.options.Name; name != nil {
		return name(func(a *Array) bool { return a.allocation.block == b })
	}
	return ""
}

// retire frees a block's memory, or if its guard is due, leaves that to the check.
func (d *Device) retire(b *block, memory driver.Memory) error {
	all := &d.guards
	if b.guard == nil || !b.guard.due {
		return d.check(memory.Free())
	}
	all.freed, all.freedBytes = append(all.freed, memory), all.freedBytes+b.bytes
	if len(all.freed) >= maxFreed || all.freedBytes > maxFreedBytes {
		d.releaseRetired()
	}
	return nil
}

// releaseRetired makes the check that freed memory is waiting for. What that finds is for the next wait to report.
func (d *Device) releaseRetired() {
	if len(d.guards.freed) > 0 {
		d.unreported = d.settle()
	}
}

// settle waits for d, and leaves no guard unchecked.
func (d *Device) settle() error {
	earlier := d.unreported
	d.unreported = nil
	err := cmp.Or(earlier, d.sync())
	return cmp.Or(err, d.checkGuardsNow(nil))
}

// Settle is Sync for the end of a cell: it also makes the checks that a loop of short waits has put off.
func (c *Context) Settle() error {
	return c.onEachUsed(func(d *Device) error {
		err := d.settle()
		d.guards.checks = 0
		return err
	})
}
