package eval

// growStack gives the calling goroutine, while its stack is still nearly empty, the room that checking or compiling
// a small cell takes. Growing there in steps would copy a deep stack several times for each cell.
//
//go:noinline
func growStack(index int) byte {
	var room [24 << 10]byte
	return room[index]
}
