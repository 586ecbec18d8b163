package notebook

import (
	"bytes"
	"strings"
	"testing"
)

const sample = `{"nbformat": 4, "nbformat_minor": 5, "metadata": {"n": 12345678901234567890}, "cells": [
{"cell_type": "markdown", "id": "cell-1", "source": "![](attachment:a)", "metadata": {}, "attachments": {"a": {"image/png": "AAAA"}}},
{"cell_type": "code", "source": ["a < b\n", "c"], "metadata": {"tags": ["slow"]}, "execution_count": 7, "outputs": [{"output_type": "stream"}]}]}`

func TestWhatWasReadIsKept(t *testing.T) {
	n, err := Read(strings.NewReader("\ufeff" + strings.ReplaceAll(sample, "\n", "\r\n")))
	if err != nil {
		t.Fatal(err)
	}
	if c := n.Cells[1]; c.Type != Code || c.Source != "a < b\nc" || c.Count != 7 || !c.Tagged("slow") || c.Tagged("fast") {
		t.Errorf("%+v", c)
	}
	data, _ := n.Encode()
	for _, want := range []string{"12345678901234567890", `"AAAA"`, `"a < b\n",`, `"id": "cell-2"`, `"execution_count": 7`, `"stream"`, `"name": "gpush"`} {
		if !bytes.Contains(data, []byte(want)) {
			t.Errorf("no %s in %s", want, data)
		}
	}
}

func TestBadFiles(t *testing.T) {
	for text, want := range map[string]string{
		"": "not a notebook", "[]": "not a notebook", "{}": "not a notebook", sample[:99]: "not a notebook", sample + sample: "not a notebook",
		`{"nbformat": 4, "metadata": {"kernelspec": {"language": "python"}}}`: "python, not Go",
		`{"nbformat": 3}`: "version 3", `{"nbformat": 4, "cells": [null]}`: "cell 1 needs",
		`{"nbformat": 4, "cells": [{"cell_type": "code", "source": [1]}]}`: "cell 1 needs",
	} {
		if _, err := Read(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

// Whatever can be read is written in a form that reads back to the same bytes.
func FuzzRoundTrip(f *testing.F) {
	f.Add(sample)
	f.Fuzz(func(t *testing.T, text string) {
		n, err := Read(strings.NewReader(text))
		if err != nil {
			return
		}
		first, _ := n.Encode()
		if n, err = Read(bytes.NewReader(first)); err != nil {
			t.Fatal(err)
		}
		if second, _ := n.Encode(); !bytes.Equal(first, second) {
			t.Fatalf("%s\nbecame\n%s", first, second)
		}
	})
}
