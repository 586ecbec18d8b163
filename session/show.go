package session

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/gpush/gpush/session/display"
	"github.com/gpush/gpush/session/gpu/core"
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
	const whole, edge = 1000, 10
	v := reflect.ValueOf(value)
	switch {
	case !v.IsValid() || v.NumMethod() > 0:
	case v.Kind() == reflect.Func && !v.IsNil():
		return v.Type().String()
	case (v.Kind() == reflect.Slice || v.Kind() == reflect.Array) && v.Len() > whole:
		var parts []string
		for i := range edge {
			parts = append(parts, plainText(v.Index(i).Interface()))
		}
		parts = append(parts, "...")
		for i := v.Len() - edge; i < v.Len(); i++ {
			parts = append(parts, plainText(v.Index(i).Interface()))
		}
		return fmt.Sprintf("[%s] (%d elements)", strings.Join(parts, " "), v.Len())
	}
	return fmt.Sprint(value)
}
