// Package notebook reads and writes Jupyter's .ipynb files, in version 4 of their format.
package notebook

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/gpush/gpush/internal/replace"
)

// MaxSize is the largest file that Read accepts.
const MaxSize = 512 << 20

// Object is a JSON object.
type Object = map[string]any

// A Notebook is a list of cells. One that was read keeps its metadata, and that of its cells, when it is written.
type Notebook struct {
	Cells    []Cell
	Metadata Object // if it names no kernel, gpush is written

	minor *int // of the format that it was read in
}

// The types of cell. Others, such as "raw", are kept as they are.
const (
	Code     = "code"
	Markdown = "markdown"
)

// A Cell is code or text.
type Cell struct {
	Type    string
	Source  string
	Count   int      // its execution count, or 0 if it has not run
	Outputs []Object // as the format defines them

	fields Object // as it was read
}

// Tagged reports whether the cell's metadata has a tag.
func (c Cell) Tagged(tag string) bool {
	metadata, _ := c.fields["metadata"].(Object)
	tags, _ := metadata["tags"].([]any)
	return slices.Contains(tags, any(tag))
}

// NewCode returns a cell of code with the given tags.
func NewCode(source string, tags ...any) Cell {
	c := Cell{Type: Code, Source: source}
	if len(tags) > 0 {
		c.fields = Object{"metadata": Object{"tags": tags}}
	}
	return c
}

// Runs reports whether the cell is code that running the notebook should run.
func (c Cell) Runs() bool {
	return c.Type == Code && strings.TrimSpace(c.Source) != "" && !c.Tagged("skip-execution")
}

// Is reports whether path is named as a notebook is.
func Is(path string) bool { return strings.EqualFold(filepath.Ext(path), ".ipynb") }

// ReadFile reads the notebook at path.
func ReadFile(path string) (*Notebook, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	n, err := Read(f)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return n, nil
}

// Read reads a notebook, unless it is in another language.
func Read(r io.Reader) (*Notebook, error) {
	var file struct {
		Cells    []Object
		Metadata Object
		Major    int `json:"nbformat"`
		Minor    int `json:"nbformat_minor"`
	}
	limited := &io.LimitedReader{R: r, N: MaxSize + 1}
	decoder := json.NewDecoder(transform.NewReader(limited, unicode.BOMOverride(transform.Nop)))
	decoder.UseNumber() // so that numbers in metadata keep their digits
	switch err := decoder.Decode(&file); {
	case limited.N == 0:
		return nil, fmt.Errorf("larger than the limit of %d MiB", MaxSize>>20)
	case err != nil:
		return nil, fmt.Errorf("not a notebook: %w", err)
	case file.Major == 0 || decoder.More():
		return nil, errors.New("not a notebook: it must be one JSON object with an nbformat field")
	case file.Major != 4:
		return nil, fmt.Errorf("version %d of the notebook format is not supported: convert it with jupyter nbconvert --to notebook", file.Major)
	}
	kernelspec, _ := file.Metadata["kernelspec"].(Object)
	if language, _ := kernelspec["language"].(string); language != "" && !strings.EqualFold(language, "go") {
		return nil, fmt.Errorf("the notebook's language is %s, not Go", language)
	}
	n := &Notebook{Metadata: file.Metadata, minor: &file.Minor}
	for i, fields := range file.Cells {
		c, ok := cellOf(fields)
		if !ok {
			return nil, fmt.Errorf("cell %d needs a cell_type, and text as its source", i+1)
		}
		n.Cells = append(n.Cells, c)
	}
	return n, nil
}

func cellOf(fields Object) (c Cell, ok bool) {
	c.fields = fields
	c.Type, _ = fields["cell_type"].(string)
	if count, ok := fields["execution_count"].(json.Number); ok {
		n, _ := count.Int64() // anything else counts as none
		c.Count = int(n)
	}
	outputs, _ := fields["outputs"].([]any)
	for _, output := range outputs {
		if output, ok := output.(Object); ok {
			c.Outputs = append(c.Outputs, output)
		}
	}
	lines, ok := fields["source"].([]any)
	if !ok {
		lines = []any{fields["source"]}
	}
	var source strings.Builder
	for _, line := range lines {
		text, ok := line.(string)
		if !ok {
			return c, false
		}
		source.WriteString(text)
	}
	c.Source = source.String()
	return c, c.Type != ""
}

// Encode returns the file's bytes, laid out as Jupyter does.
func (n *Notebook) Encode() ([]byte, error) {
	const firstWithIDs = 5
	minor := firstWithIDs
	if n.minor != nil {
		minor = *n.minor
	}
	ids := map[string]bool{}
	for _, c := range n.Cells {
		id, _ := c.fields["id"].(string)
		ids[id] = true
	}
	cells, serial := []Object{}, 0
	for _, c := range n.Cells {
		fields := Object{"metadata": Object{}}
		maps.Copy(fields, c.fields)
		fields["cell_type"], fields["source"] = c.Type, slices.AppendSeq([]string{}, strings.Lines(c.Source))
		for minor >= firstWithIDs && fields["id"] == nil {
			if serial++; !ids[fmt.Sprint("cell-", serial)] {
				fields["id"] = fmt.Sprint("cell-", serial)
			}
		}
		if c.Type == Code {
			if fields["outputs"], fields["execution_count"] = append([]Object{}, c.Outputs...), nil; c.Count > 0 {
				fields["execution_count"] = c.Count
			}
		}
		cells = append(cells, fields)
	}
	metadata := Object{"kernelspec": Object{"name": "gpush", "display_name": "gpush", "language": "go"}, "language_info": LanguageInfo()}
	maps.Copy(metadata, n.Metadata)
	var b bytes.Buffer
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", " ")
	err := encoder.Encode(Object{"cells": cells, "metadata": metadata, "nbformat": 4, "nbformat_minor": minor})
	return b.Bytes(), err
}

// LanguageInfo tells Jupyter how to highlight and export gpush's cells.
func LanguageInfo() Object {
	return Object{"name": "go", "mimetype": "text/x-go", "file_extension": ".gpush", "pygments_lexer": "go", "codemirror_mode": "go"}
}

// WriteFile replaces the file at path, or leaves it whole.
func (n *Notebook) WriteFile(path string) error {
	data, err := n.Encode()
	if err != nil {
		return err
	}
	return replace.File(path, data)
}
