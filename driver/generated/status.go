package generated

import (
	"math"

	"github.com/gpush/gpush/driver"
	"github.com/gpush/gpush/driver/kernel"
)

// status is the host's side of the status words, which package kernel describes.
type status struct {
	words    driver.Memory
	launched []*variant // by number: those since the last Collect
	kept     int        // how many of them stay, for graphs
	round    int
}

func (r *Runner) allocateStatus() error {
	words, err := r.Device.Alloc(8 * kernel.StatusWordsInAll)
	if err != nil {
		return err
	}
	r.words = words
	return r.clear(kernel.StatusLog)
}

func (s *status) clear(words int) error { return s.words.Write(0, make([]byte, 8*words)) }

func (s *status) read(first, count int) ([]uint64, error) {
	words := make([]uint64, count)
	return words, s.words.Read(8*first, driver.Bytes(words))
}

// tag returns what stands for a launch of v in the status words.
func (s *status) tag(v *variant, l *driver.Launch) uint32 {
	if v.round < s.round {
		v.number, v.round, s.launched = len(s.launched), s.round, append(s.launched, v)
	}
	if l.Captured {
		v.round, s.kept = math.MaxInt, max(s.kept, v.number+1)
	}
	return kernel.Tag(v.number, l.Queue)
}

// Collect is called once the device is idle. Unless quiet says that no thread
// touched the status words, it prints their log, and returns driver.Faults if there are any.
func (r *Runner) Collect(quiet bool) error {
	launched := r.launched
	r.launched, r.round = r.launched[:r.kept], r.round+1
	if quiet || len(launched) == 0 {
		return nil
	}
	header, err := r.read(0, kernel.StatusSlots)
	if err != nil {
		return err
	}
	if used := int(header[kernel.StatusUsed]); used > 0 {
		log, err := r.read(kernel.StatusLog, min(used, kernel.LogWords+kernel.RecordWords))
		if err != nil {
			return err
		}
		r.Host.Print(log, func(word uint64) *kernel.Message {
			number, message := kernel.SplitRecord(word)
			return launched[number].messages[message]
		})
		if err := r.clear(kernel.StatusSlots); err != nil {
			return err
		}
	}
	if header[kernel.StatusFailed] == 0 {
		return nil
	}
	return r.collectFaults(launched)
}

func (s *status) collectFaults(launched []*variant) error {
	slots, err := s.read(kernel.StatusSlots, kernel.Queues*kernel.SlotWords)
	if err == nil {
		err = s.clear(kernel.StatusLog)
	}
	if err != nil {
		return err
	}
	faults := driver.Faults{}
	for queue := range kernel.Queues {
		slot := slots[queue*kernel.SlotWords:]
		if slot[kernel.SlotFailed] == 0 {
			continue
		}
		number, message := kernel.SplitRecord(slot[kernel.SlotRecord])
		m := launched[number].messages[message]
		fault := &kernel.Fault{Kernel: launched[number].name, Pos: m.Pos, Text: "panic: " + m.Format(slot[kernel.SlotRecord+1:])}
		for axis := range 3 {
			fault.Block[axis], fault.Thread[axis] = int(slot[kernel.SlotBlock+axis]), int(slot[kernel.SlotThread+axis])
		}
		faults[queue] = fault
	}
	return faults
}
