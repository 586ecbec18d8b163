package brief

import (
	"errors"
	"fmt"
	"reflect"
	"sort"
	"strings"
	"testing"
	"time"
	"unicode/utf8"
)

type record struct {
	Name string
	data []int
	more any
}

type loud []int

func (l loud) String() string { return strings.Repeat("é", len(l)) }

func TestSmallValuesAreShownAsFmtShowsThem(t *testing.T) {
	self := &record{Name: "self"}
	self.more = self
	for _, value := range []any{
		nil, 1.5, "text", []byte("ab"), make([]int, 1000), map[string]int{"b": 2, "a": 1}, record{"r", []int{1}, time.Second},
		&record{}, self, errors.New("e"), loud{1, 2}, (*record)(nil), reflect.ValueOf([]int{3}), [0]int{}, []any{nil},
	} {
		if got, want := Text(value), fmt.Sprint(value); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestLargeValuesAreBounded(t *testing.T) {
	huge := make([]int, 1e6)
	cyclicMap := map[string]any{"n": 1}
	cyclicMap["m"] = cyclicMap
	cyclicSlice := []any{1, nil}
	cyclicSlice[1] = cyclicSlice
	viaStruct := map[int]record{}
	viaStruct[0] = record{more: viaStruct}
	viaReflect := map[int]any{}
	viaReflect[0] = reflect.ValueOf(viaReflect)
	var deep, wide any = 1, 1
	for range 1_000_000 {
		deep = []any{deep}
	}
	for range 60 {
		wide = []any{wide, wide, wide, wide, wide, wide}
	}
	manyKeys := map[int]int{}
	for i := range 100_000 {
		manyKeys[i] = -i
	}
	for _, c := range []struct {
		value any
		want  string
	}{
		{cyclicMap, "map[m:(cycle) n:1]"},
		{&cyclicMap, "&map[m:(cycle) n:1]"},
		{cyclicSlice, "[1 (cycle)]"},
		{viaStruct, "map[0:{ [] (cycle)}]"},
		{viaReflect, "map[0:(cycle)]"},
		{deep, "[[[[[[[[[[...]]]]]]]]]]"},
		{wide, "... ...]"},
		{record{"r", huge, nil}, "0 ... 0 0 0 0 0 0 0 0 0 0] (1000000 elements) <nil>}"},
		{&record{data: huge}, "&{ [0 0"},
		{map[string][]int{"k": huge}, "map[k:[0 0 0 ... 0 0 0] (1000000 elements)]"},
		{sort.IntSlice(huge), "(1000000 elements)"},
		{record{Name: strings.Repeat("é", 1e6)}, "é (2000000 bytes) [] <nil>}"},
		{strings.Repeat("€", 1e6), "€ ... €"},
		{loud(huge), "(2000000 bytes)"},
		{[]loud{huge, huge}, "(4000003 bytes)"},
		{manyKeys, "18:-18 19:-19 ...] (100000 entries)"},
		{make([]struct{}, 1e12), "(1000000000000 elements)"},
	} {
		if got := Text(c.value); !strings.Contains(got, c.want) || len(got) > 10<<10 || !utf8.ValidString(got) {
			t.Errorf("%T: got %d bytes, %.300s, want %s in them", c.value, len(got), got, c.want)
		}
	}
}
