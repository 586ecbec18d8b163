package session

import (
	"fmt"
	"io"
	"os"
	"reflect"
	"text/tabwriter"

	"github.com/gpush/gpush/session/gpu/core"
)

// table prints tab-separated rows in columns.
func table(w io.Writer, rows []string) error {
	columns := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		fmt.Fprintln(columns, row)
	}
	return columns.Flush()
}

// bufferIn returns the buffer that a variable holds, or nil.
func bufferIn(v reflect.Value) *core.Array {
	if !v.IsValid() || v.Kind() == reflect.Interface && v.IsNil() {
		return nil
	}
	if holder, ok := v.Interface().(core.Holder); ok && reflect.TypeOf(holder).Kind() == reflect.Pointer && !reflect.ValueOf(holder).IsNil() {
		return holder.Untyped()
	}
	return nil
}

func (s *Session) listBuffers(call) error {
	rows := []string{"NAME\tTYPE\tSHAPE\tDEVICE\tSIZE"}
	for _, name := range s.eval.Names() {
		a := bufferIn(name.Value)
		if a == nil {
			continue
		}
		size := core.Size(a.Bytes())
		if a.Freed() {
			size = "freed"
		} else if a.IsView() {
			size += " (view)"
		}
		rows = append(rows, fmt.Sprintf("%s\t%s\t%v\t%s\t%s", name.Name, a.ElemName(), a.Shape(), a.Device(), size))
	}
	if len(rows) == 1 {
		rows = []string{"no buffers"}
	}
	return table(os.Stdout, rows)
}

func (s *Session) listNames(call) error {
	var rows []string
	for _, name := range s.eval.Names() {
		row := name.Kind + "\t" + name.Name
		if name.Type != "" {
			row += " " + name.Type
		}
		rows = append(rows, row)
	}
	return table(os.Stdout, rows)
}

func (s *Session) free(c call) error {
	buffers, err := s.buffersNamed(c.args)
	if err != nil {
		return err
	}
	for _, a := range buffers {
		a.Free()
	}
	s.eval.Forget(c.args...)
	return nil
}

func (s *Session) reset(call) error {
	s.eval.Reset()
	return s.gpu.Collect()
}
