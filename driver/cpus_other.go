//go:build !linux

package driver

// Enter does nothing where threads cannot be placed.
func (CPUs) Enter() (leave func()) { return func() {} }
