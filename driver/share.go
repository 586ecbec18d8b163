package driver

// A SharedHandle is what another process on this machine opens shared memory by.
type SharedHandle [64]byte

// A Sharer is a Device whose memory other processes can map. Such memory lasts as long as the process.
type Sharer interface {
	AllocShared(bytes int) (Memory, SharedHandle, error)
	// OpenShared fails if this device cannot reach the one that has the memory.
	OpenShared(handle SharedHandle, bytes int) (Memory, error)
}
