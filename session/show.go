package session

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/gpush/gpush/gpu/core"
	"github.com/gpush/gpush/gpu/display"
)

// show emits the value of a cell's final expression, after the output of the kernels that led to it.
func (s *Session) show(values []any) {
	core.Sync()
	s.send(Event{Value: bundleOf(values)})
}

func (s *Session) send(e Event) {
	s.mu.Lock()
	emit := s.emit
	s.mu.Unlock()
	if emit != nil {
		emit(e)
	}
}

func bundleOf(values []any) Bundle {
	if v := reflect.ValueOf(values[0]); len(values) == 1 && (v.Kind() != reflect.Pointer || !v.IsNil()) {
		if rich, ok := values[0].(display.Rich); ok {
			return rich.Bundle()
		}
	}
	texts := make([]string, len(values))
	for i, value := range values {
		texts[i] = plainText(value)
	}
	bundle := Bundle{"text/plain": strings.Join(texts, " ")}
	if a := bufferIn(reflect.ValueOf(values[0])); len(values) == 1 && a != nil && fitsInTable(a) {
		bundle["text/html"] = bufferHTML(a)
	} else if devices, ok := values[0].([]core.DeviceInfo); len(values) == 1 && ok {
		bundle["text/html"] = devicesHTML(devices)
	}
	return bundle
}

// plainText is what fmt.Print writes, but for functions and very long slices.
func plainText(value any) string {
	const whole = 1000
	v := reflect.ValueOf(value)
	switch {
	case v.Kind() == reflect.Func && !v.IsNil() && v.NumMethod() == 0:
		return v.Type().String()
	case !isList(v) || countUpTo(v, whole) <= whole:
		return fmt.Sprint(value)
	case isList(v.Index(0)):
		return edgesOf(v, 3)
	}
	return edgesOf(v, 10)
}

func isList(v reflect.Value) bool {
	return (v.Kind() == reflect.Slice || v.Kind() == reflect.Array) && v.NumMethod() == 0
}

// countUpTo counts the elements of nested lists, and stops once it is past limit.
func countUpTo(v reflect.Value, limit int) (n int) {
	if !isList(v) || v.Len() == 0 || limit < 0 {
		return 1
	}
	for i := 0; i < v.Len() && n <= limit; i++ {
		n += countUpTo(v.Index(i), limit-n)
	}
	return n
}

func edgesOf(v reflect.Value, edge int) string {
	if !isList(v) {
		return plainText(v.Interface())
	}
	var parts []string
	for i := 0; i < v.Len(); i++ {
		if i == edge && v.Len() > 2*edge {
			parts, i = append(parts, "..."), v.Len()-edge
		}
		parts = append(parts, edgesOf(v.Index(i), edge))
	}
	if v.Len() > 2*edge {
		return fmt.Sprintf("[%s] (%d elements)", strings.Join(parts, " "), v.Len())
	}
	return "[" + strings.Join(parts, " ") + "]"
}
