package cu

import "unsafe"

// A slot is a launch that is waiting in a Queue. It is packed, so that the other thread fetches few lines of memory.
type slot struct {
	count, used uint8            // of arguments, and of words
	starts      [maxQueued]uint8 // the word at which each argument begins
	words       [slotWords]uint64
}

const (
	maxQueued = 30 // arguments
	slotWords = 60
)

// The first words of a slot.
const (
	streamWord = iota
	functionWord
	sizesWord
	argumentsWord = sizesWord + 4
)

// fill reports false if the arguments do not fit.
func (s *slot) fill(f Function, grid, block [3]int, sharedBytes int, on Stream, args [][]byte) bool {
	if len(args) > maxQueued {
		return false
	}
	used := argumentsWord
	for i, arg := range args {
		words := max(1, (len(arg)+7)/8)
		if used+words > slotWords {
			return false
		}
		s.words[used+words-1] = 0 // so that equal arguments have equal words
		copy(unsafe.Slice((*byte)(unsafe.Pointer(&s.words[used])), len(arg)), arg)
		s.starts[i], used = uint8(used), used+words
	}
	s.count, s.used = uint8(len(args)), uint8(used)
	s.words[streamWord], s.words[functionWord] = uint64(on), uint64(f)
	*s.packedSizes() = [7]uint32{uint32(grid[0]), uint32(grid[1]), uint32(grid[2]), uint32(block[0]), uint32(block[1]), uint32(block[2]), uint32(sharedBytes)}
	return true
}

func (s *slot) stream() Stream          { return Stream(s.words[streamWord]) }
func (s *slot) function() Function      { return Function(s.words[functionWord]) }
func (s *slot) packedSizes() *[7]uint32 { return (*[7]uint32)(unsafe.Pointer(&s.words[sizesWord])) }

func (s *slot) sizes() (grid, block [3]int, sharedBytes int) {
	n := s.packedSizes()
	return [3]int{int(n[0]), int(n[1]), int(n[2])}, [3]int{int(n[3]), int(n[4]), int(n[5])}, int(n[6])
}

// settings are the words in which two launches of one kernel can differ.
func (s *slot) settings() []uint64 { return s.words[sizesWord:s.used] }
