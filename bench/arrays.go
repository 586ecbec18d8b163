package main

import "fmt"

func arraysSuite() {
	ours, cupy, torch := &samples{}, &samples{who: "CuPy"}, &samples{who: "PyTorch"}
	cupy.collect("python3", "arrays.py", "cupy") // which also writes the table
	torch.collect("python3", "arrays.py", "torch")
	ours.collect(*gpush, "--device", "cuda", "arrays.gpush")
	ours.collect("env", "GPUSH_CUBLAS=off", "GPUSH_CUFFT=off", *gpush, "--device", "cuda", "arrays-alone.gpush")
	both := []*samples{cupy, torch}
	var rows []row
	for _, size := range []struct {
		n             int
		label         string
		sorts, others float64
	}{{1 << 26, "2^26", 0.8, 1}, {3_000_000, "3 million", 0, 0}, {1000, "1,000", 2, 2}} {
		for i, name := range []string{"Sort", "Argsort", "Filter", "SumAxis 0", "SumAxis 1", "Transpose", "Histogram", "Randn", "Convert", "Check"} {
			target := size.others
			if i < 2 {
				target = size.sorts
			}
			rows = append(rows, row{fmt.Sprintf("%s, %s float32", name, size.label), fmt.Sprint(name, " ", size.n), target, both})
		}
	}
	compare(ours, nil, append(rows,
		row{"MatMul, 4096-square float32", "MatMul", 0.95, both},
		row{"MatMul, 4096-square BFloat16", "MatMul bf16", 0.95, []*samples{torch}},
		row{"MatMul, 4096-square float32, in Go alone", "MatMul alone", 0.7, both},
		row{"FFT, 4096-square complex64", "FFT", 0.95, both},
		row{"FFT, 4096-square complex64, in Go alone", "FFT alone", 0, both},
		row{"A column of 3 million rows of CSV, beside pandas", "CSV", 3, []*samples{cupy}},
	))
}
