// User types, as compiled code and type switches see them.
package main

import (
	"container/heap"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"sort"
	"strings"
	"sync"
	"sync/atomic"
	"text/template"
)

type Tree[K comparable] struct {
	Left, Right *Tree[K] `json:",omitempty"`
	Key         K        `json:"key"`
	hidden      int
}

// An interface holds each of these directly, not behind a pointer.
type (
	Set     struct{ m map[string]bool }
	Box     [1]*int
	Handler func(Handler) int
	Names   map[int]Names
)

func (s Set) String() string     { return fmt.Sprint("set of ", len(s.m)) }
func (b Box) String() string     { return fmt.Sprint("box of ", *b[0]) }
func (h Handler) String() string { return fmt.Sprint("handler ", h(nil)) }

type Heap []int

func (h Heap) Len() int           { return len(h) }
func (h Heap) Less(i, j int) bool { return h[i] < h[j] }
func (h Heap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *Heap) Push(x any)        { *h = append(*h, x.(int)) }
func (h *Heap) Pop() (x any)      { x, *h = (*h)[len(*h)-1], (*h)[:len(*h)-1]; return }

type Base struct{ ID int }

func (b Base) Label(prefix string) string { return fmt.Sprint(prefix, b.ID) }
func (Base) sealed()                      {}

type Embeds struct {
	Base
	sync.Mutex
	io.Writer `json:"-"`
}

type Names2 struct{ Base Base }

type Code int

func (c Code) Error() string { return fmt.Sprint("code ", int(c)) }

func local[T any]() any {
	type L struct{}
	return L{}
}

var order = strings.Repeat("x", later)
var later = 2

func init() { order += "!" }

func main() {
	tree := &Tree[Code]{Left: &Tree[Code]{Key: 1}, Key: 2, hidden: 3}
	data, _ := json.Marshal([]any{tree, &Embeds{}, Names2{}})
	fmt.Printf("%s %T %+v %#v\n", data, tree, *tree.Left, Names{1: {}})
	fmt.Println(Set{map[string]bool{"a": true}}, &Set{}, Box{new(7)}, Handler(func(Handler) int { return 1 }), order)

	h := &Heap{5, 2, 8}
	heap.Init(h)
	heap.Push(h, 1)
	sort.Sort(sort.Reverse(*h))
	fmt.Println(*h, heap.Pop(h))

	e := &Embeds{Base: Base{4}, Writer: os.Stdout}
	var locker sync.Locker = e
	locker.Lock()
	fmt.Fprintln(e, e.TryLock(), any(e).(interface{ sealed() }) != nil, any(struct{ Base }{Base{5}}).(interface{ Label(string) string }).Label("b"))
	template.Must(template.New("").Parse(`{{.Label "id "}}`+"\n")).Execute(os.Stdout, e)
	method, _ := reflect.TypeFor[Base]().MethodByName("Label")
	fmt.Println(method.Func.Call([]reflect.Value{reflect.ValueOf(Base{6}), reflect.ValueOf("m")})[0], Base.Label(Base{7}, "e"), (*Embeds).Label(e, "p"))

	err := fmt.Errorf("wrapped: %w", Code(3))
	code, ok := errors.AsType[Code](err)
	fmt.Println(errors.Is(err, Code(3)), errors.Is(err, Code(4)), code, ok)
	fmt.Printf("%v %v %T\n", local[int]() == local[int](), local[int]() == local[string](), local[int]())

	var current atomic.Pointer[Base]
	current.Store(&Base{8})
	fmt.Println(current.Load(), binary.BigEndian.AppendUint16(nil, 258), sync.OnceValue(func() Code { return 9 })())
}
