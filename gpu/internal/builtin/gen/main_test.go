package main

import (
	"bytes"
	"os"
	"testing"
)

func TestTemplatesAreCurrent(t *testing.T) {
	want, err := templates("../source")
	if err != nil {
		t.Fatal(err)
	}
	if got, err := os.ReadFile("../templates.go"); err != nil || !bytes.Equal(got, want) {
		t.Errorf("templates.go is out of date: run go generate ./... (%v)", err)
	}
}
