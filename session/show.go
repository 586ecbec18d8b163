package session

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/gpush/gpush/session/gpu/core"
)

// show emits the value of a cell's final expression, after the output of the kernels that led to it.
func (s *Session) show(values []any) {
	core.Sync()
	texts := make([]string, len(values))
	for i, value := range values {
		texts[i] = plainText(value)
	}
	s.emit(Event{Value: Bundle{"text/plain": strings.Join(texts, " ")}})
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
