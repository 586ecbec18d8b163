package session

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
)

const introduction = `Type Go: statements, declarations, or an expression to see its value.
A function whose first parameter is a gpu.Thread is a kernel:

  func double(t gpu.Thread, x []float32) { if t.X < len(x) { x[t.X] *= 2 } }
  x := gpu.Arange[float32](8)
  gpu.Run(double, x.Len(), x)
  x
`

func (s *Session) help(c call) error {
	if len(c.args) > 0 {
		name := strings.TrimPrefix(c.args[0], "%")
		if m, ok := magics[name]; ok && (name != c.args[0] || !s.eval.Declares(name)) {
			return table(os.Stdout, []string{m.row(name)})
		}
		text, err := s.eval.Describe(c.args[0])
		fmt.Print(text)
		return err
	}
	rows := []string{
		introduction,
		"%%\tend a cell",
		"%%cuda [MODULE] [OPTIONS]\tstart a cell of CUDA C, which declares its kernels",
		"%%opencl [MODULE] [OPTIONS]\tlikewise for OpenCL C",
	}
	for _, name := range slices.Sorted(maps.Keys(magics)) {
		rows = append(rows, magics[name].row(name))
	}
	return table(os.Stdout, append(rows, "!COMMAND\trun a shell command", "", "%help gpu lists that package."))
}

func (m magic) row(name string) string {
	return strings.TrimSpace("%"+name+" "+m.usage) + "\t" + m.summary
}
