package session

import (
	"reflect"
	"strings"

	"github.com/gpush/gpush/gpu"
	"github.com/gpush/gpush/gpu/display"
	"github.com/gpush/gpush/internal/brief"
)

// show emits the value of a cell's final expression, after the output of the kernels that led to it.
func (s *Session) show(values []any) {
	gpu.Sync()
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
		texts[i] = brief.Text(value)
	}
	bundle := Bundle{"text/plain": strings.Join(texts, " ")}
	if a := bufferIn(reflect.ValueOf(values[0])); len(values) == 1 && a != nil && fitsInTable(a) {
		bundle["text/html"] = bufferHTML(a)
	} else if devices, ok := values[0].([]gpu.DeviceInfo); len(values) == 1 && ok {
		bundle["text/html"] = devicesHTML(devices)
	}
	return bundle
}
