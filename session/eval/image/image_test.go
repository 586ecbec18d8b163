package image

import (
	"bytes"
	"errors"
	"math/big"
	"os"
	"reflect"
	"slices"
	"testing"
)

// A sameProcess is a host that knows each type which it has named.
type sameProcess map[string]reflect.Type

func (h sameProcess) TypeName(t reflect.Type) (string, error) {
	h[t.String()] = t
	return t.String(), nil
}
func (h sameProcess) Type(name string) (reflect.Type, error) { return h[name], nil }
func (sameProcess) IsSpecial(reflect.Type) bool              { return false }
func (sameProcess) Export(reflect.Value) ([]byte, error)     { return nil, errors.ErrUnsupported }
func (sameProcess) Import(reflect.Type, []byte) (reflect.Value, error) {
	return reflect.Value{}, errors.ErrUnsupported
}

type Ring struct {
	Name string
	Next *Ring
}

type Variables struct {
	Whole, View []int
	Element     *int
	Ring        *Ring
	Map, Same   map[string]any
	Number      *big.Int
	File        *os.File
	Channel     chan int
}

func written(t *testing.T, host Host) (image []byte, skipped []string) {
	v := Variables{Whole: []int{1, 2, 3, 4}, Ring: &Ring{Name: "r"}, Map: map[string]any{"n": 1.5}, Number: big.NewInt(-7), File: os.Stdin, Channel: make(chan int)}
	v.View, v.Element, v.Ring.Next, v.Same, v.Map["self"] = v.Whole[1:3], &v.Whole[2], v.Ring, v.Map, v.Map
	var variables []Variable
	for f, value := range reflect.ValueOf(&v).Elem().Fields() {
		variables = append(variables, Variable{f.Name, reflect.New(f.Type).Elem()})
		variables[len(variables)-1].Value.Set(value)
	}
	var out bytes.Buffer
	skipped, err := Write(&out, host, variables)
	if err != nil {
		t.Fatal(err)
	}
	return out.Bytes(), skipped
}

func TestAliasesAndCyclesComeBack(t *testing.T) {
	host := sameProcess{}
	image, skipped := written(t, host)
	if !slices.Equal(skipped, []string{"File", "Channel"}) {
		t.Error("skipped", skipped)
	}
	variables, err := Read(bytes.NewReader(image), host)
	if err != nil {
		t.Fatal(err)
	}
	var v Variables
	for _, variable := range variables {
		reflect.ValueOf(&v).Elem().FieldByName(variable.Name).Set(variable.Value)
	}
	*v.Element, v.Same["added"] = 30, true
	if !slices.Equal(v.Whole, []int{1, 2, 30, 4}) || !slices.Equal(v.View[:3], []int{2, 30, 4}) {
		t.Error(v.Whole, v.View)
	}
	if v.Ring.Next != v.Ring || v.Ring.Name != "r" || v.Number.Int64() != -7 {
		t.Error(v.Ring, v.Number)
	}
	if v.Map["n"] != 1.5 || v.Map["self"].(map[string]any)["added"] != true {
		t.Error("the map is not one map")
	}
}

func TestAnImageThatIsCutShortIsRefused(t *testing.T) {
	host := sameProcess{}
	image, _ := written(t, host)
	for n := range image {
		if variables, err := Read(bytes.NewReader(image[:n]), host); err == nil || variables != nil {
			t.Fatalf("%d of %d bytes gave %d variables and %v", n, len(image), len(variables), err)
		}
	}
}
