//go:build !linux

package core

func adviseHugePages([]byte) {}
